"""A dashboard client without a browser, which exchanges Streamlit's protobuf messages over the WebSocket."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from socket import create_connection
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Origin

TIMEOUT_SECONDS = 120


class Client:
    """One session on the server. `elements` holds the elements of the last rerun."""

    def __init__(self, socket: ClientConnection, query: str) -> None:
        self._socket, self._query = socket, query
        self._widget_ids: dict[str, str] = {}
        self._widget_states: dict[str, WidgetState] = {}
        self.elements: list[Any] = []

    @property
    def link(self) -> dict[str, str]:
        """The query parameters that the server last wrote."""
        return dict(parse_qsl(self._query))

    def find_elements(self, kind: str) -> list[Any]:
        """Return the last rerun's elements of one `kind`, such as `metric`."""
        return [getattr(element, kind) for element in self.elements if element.HasField(kind)]

    def set_control(self, name: str, **value: Any) -> float:
        """Set the control `name` and return the seconds of the rerun. `value` is one field of a WidgetState."""
        self._widget_states[name] = WidgetState(id=self._widget_ids[name], **value)
        return self.request_rerun()

    def request_rerun(self) -> float:
        """Rerun the page, and return the seconds until all of it has arrived."""
        request, start = BackMsg(), time.perf_counter()
        request.rerun_script.query_string = self._query
        request.rerun_script.widget_states.widgets.extend(self._widget_states.values())
        self._socket.send(request.SerializeToString())
        self.elements = []
        while True:
            message = ForwardMsg.FromString(self._socket.recv(TIMEOUT_SECONDS, decode=False))
            if message.HasField("script_finished"):
                if message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                    return time.perf_counter() - start
                self.elements = []
            elif message.HasField("page_info_changed"):
                self._query = message.page_info_changed.query_string
            elif message.delta.HasField("new_element"):
                self._record_element(message.delta.new_element)

    def _record_element(self, element: Any) -> None:
        self.elements.append(element)
        widget_id = getattr(getattr(element, element.WhichOneof("type")), "id", "")
        if "--" in widget_id:  # A control's id ends in its key, which is NAME--NUMBER.
            self._widget_ids[widget_id.rpartition("--")[0].split("-", 2)[2]] = widget_id


@contextmanager
def connect_client(url: str, query: str = "", host: str | None = None) -> Iterator[Client]:
    """Connect to the server at `url` and load a page. `host` replaces the name in the Host and Origin headers."""
    server = urlsplit(url)
    authority = f"{host or server.hostname}:{server.port}"
    address, origin = f"ws://{authority}/_stcore/stream", Origin(f"http://{authority}")
    with (
        create_connection((server.hostname, server.port or 80)) as connection,
        connect(address, sock=connection, origin=origin, max_size=None) as socket,
    ):
        client = Client(socket, query)
        client.request_rerun()
        yield client
