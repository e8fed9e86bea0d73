// Clicks the download button `data.button`, once for each value of `data.request`.
export default function ({ data }) {
  if (data.request && window.lastDownloadRequest !== data.request) {
    window.lastDownloadRequest = data.request;
    document.querySelector(`.st-key-${data.button} button`).click();
  }
}
