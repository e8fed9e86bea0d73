"""Published layouts, on small files written here."""

import shutil

import pytest

from explore_core import InputError, load
from explore_core.data import layouts
from tests.helpers import write_file

USERS, FILMS = (1, 2, 3), range(1, 23)
RATED = [(user, film, 1 + (user + film) % 5) for user in USERS for film in FILMS if user < 3 or film < 5]


def format_lines(pattern, rows=RATED):
    return "".join(pattern.format(*row) + "\n" for row in rows)


def format_films(pattern):
    return format_lines(pattern, [(film,) for film in FILMS])


GENRES = "movieId,genres\n" + format_films("{},Drama|War").replace("22,Drama|War\n", "")
LAYOUTS = {
    "ml-1m": (
        {
            "ratings.dat": format_lines("{}::{}::{}::978300760"),
            "users.dat": "1::F::1::10::48067\n",
            "movies.dat": format_films("{0}::Léon: Part {0}, The (1994)::Drama|War") + "99::Unrated (1990)::Western\n",
        },
        (3, 22, 48),
        ["Drama", "War"],
        "Léon: Part 1, The (1994)",
    ),
    "ml-100k": (
        {
            "u.data": format_lines("{}\t{}\t{}\t881250949"),
            "u.item": format_films('{0}|Léon "{0}"|01-Jan-1995||http://x|1' + "|0" * 16 + "|1|0"),
        },
        (3, 22, 48),
        ["War"],
        'Léon "1"',
    ),
    "ml-25m": (
        {
            "ratings.csv": "userId,movieId,rating,timestamp\n" + format_lines("{},{},{}.0,1"),
            "tags.csv": "a,b\n",
            "movies.csv": 'movieId,title,genres\n1,"One, The",War\n'
            + format_films("{},Film,(no genres listed)").split("\n", 1)[1],
        },
        (3, 22, 48),
        ["War"],
        "One, The",
    ),
    "coat": (
        {
            "train.ascii": "0 3 1\n5 0 0\n",
            "test.ascii": "1 1 1\n1 1 1\n",
            "user_item_features/item_features.ascii": "1 0 1\n0 1 1\n1 0 0\n",
            "user_item_features/item_features_map.txt": "gender:men\ngender:women\ncolor:red",
        },
        (2, 3, 3),
        ["color:red", "gender:men", "gender:women"],
        "men red #0",
    ),
    "kuairec": (
        {
            "KuaiRec 2.0/data/small_matrix.csv": "user_id,video_id,time,watch_ratio\n" + format_lines("{},{},,0.{}"),
            "KuaiRec 2.0/data/item_categories.csv": 'video_id,feat\n1,[8]\n2,"[27, 9]"\n' + format_films("{},[8]"),
        },
        (3, 22, 48),
        ["27", "8", "9"],
        "1",
    ),
    "netflix": (
        {
            "Netflix_Dataset_Rating.csv": "User_ID,Rating,Movie_ID\n" + format_lines("{0},{2},{1}"),
            "netflix_genres.csv": GENRES,
            "Netflix_Dataset_Movie.csv": "Movie_ID,Year,Name\n1,2003,One\n",
        },
        (2, 21, 42),
        ["Drama", "War"],
        "One",
    ),
    "netflix-prize": (
        {"netflix_genres.csv": GENRES}
        | {
            f"combined_data_{part + 1}.txt": "".join(
                f"{film}:\n" + format_lines("{0},{2},2005-09-06", [r for r in RATED if r[1] == film])
                for film in FILMS[part::2]
            )
            for part in (0, 1)
        },
        (2, 21, 42),
        ["Drama", "War"],
        "1",
    ),
    "yahoo-r2": (
        {
            "train_0.txt": format_lines("{}\t{}\t{}"),
            "genre-hierarchy.txt": "0\t0\t1\tUnknown\n7\t7\t1\tRock, Pop\n",
            "song-attributes.txt": format_films("{}\t5\t6\t0").replace("\t0", "\t7", 1),
        },
        (2, 22, 44),
        ["Rock, Pop"],
        "1",
    ),
    "recbole": (
        {
            "x.inter": "user_id:token\titem_id:token\trating:float\n" + format_lines("{}\t{}\t{}"),
            "x.item": "item_id:token\tmovie_title:token_seq\tclass:token_seq\n"
            + format_films("{0}\tFilm {0}\tDrama War"),
        },
        (3, 22, 48),
        ["Drama", "War"],
        "Film 1",
    ),
}


def write_layout(tmp_path, name):
    for path, text in LAYOUTS[name][0].items():
        write_file(tmp_path / "outer" / name, path, text, "latin-1")
    return tmp_path / "outer" / name


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout_loads_from_directory_and_zip(tmp_path, name):
    data = load(write_layout(tmp_path, name))
    sizes = (len(data.users), len(data.items), len(data.interactions))
    assert (sizes, data.category_names.tolist(), data.titles[0]) == LAYOUTS[name][1:]
    assert load(shutil.make_archive(tmp_path / name, "zip", tmp_path / "outer")).digest == data.digest


def test_published_preprocessing_is_applied(tmp_path, monkeypatch):
    directory = write_layout(tmp_path, "kuairec")
    write_file(
        directory,
        "KuaiRec 2.0/data/small_matrix.csv",
        "user_id,video_id,watch_ratio\n1,1,0\n1,2,0.9\n1,3,1.4\n1,4,57\n",
    )
    kuairec = load(directory)
    assert kuairec.interactions["rating"].tolist() == [1, 3, 4, 5] and kuairec.features == "interactions"
    monkeypatch.setattr(layouts, "MIN_USER_RATINGS", 1)
    monkeypatch.setattr(layouts, "NETFLIX_USER_COUNT", 1)
    monkeypatch.setattr(layouts, "YAHOO_SONG_COUNT", 20)
    netflix, yahoo, coat = (load(write_layout(tmp_path, name)) for name in ("netflix", "yahoo-r2", "coat"))
    assert (len(netflix.users), len(yahoo.items)) == (1, 20)
    assert [data.mf_rank for data in (kuairec, netflix, yahoo, coat)] == [10, 5, 5, 1]


def test_kuairec_keeps_its_times(tmp_path):
    directory = write_layout(tmp_path, "kuairec")
    rows = "user_id,video_id,time,timestamp,watch_ratio\n1,1,x,1593898068.378,0\n1,2,,,1\n1,3,x,1593898099.5,2\n"
    write_file(directory, "KuaiRec 2.0/data/small_matrix.csv", rows)
    assert load(directory).interactions["time"].tolist() == [1593898068.378, float("-inf"), 1593898099.5]


def test_movielens_files_equal_their_directory_without_caveats(tmp_path):
    for name, ratings, items in (("ml-100k", "u.data", "u.item"), ("ml-1m", "ratings.dat", "movies.dat")):
        directory = write_layout(tmp_path, name)
        whole, by_flag = load(directory), load(directory / ratings, items=directory / items)
        assert whole.digest == by_flag.digest and whole.caveats == by_flag.caveats == ()
        assert not any("Action" in note.text.partition("not used")[2] for note in by_flag.notes)


def test_yahoo_under_the_names_of_its_readme(tmp_path):
    directory = write_layout(tmp_path, "yahoo-r2")
    digest = load(directory).digest
    (directory / "train_0.txt").rename(directory / "train-1.txt")
    assert load(directory).digest == digest


def test_recbole_already_split(tmp_path):
    head = "user_id:token\titem_id:token\trating:float\n"
    for part, rows in (("train", RATED), ("valid", [(3, 9, 5)]), ("test", [(3, 10, 5), (3, 11, 1)])):
        write_file(tmp_path / "set", f"x.{part}.inter", head + format_lines("{}\t{}\t{}", rows))
    data = load(tmp_path / "set")
    assert (len(data.interactions), data.heldout["liked"].tolist()) == (48, [True, False])


def test_netflix_part_with_invalid_bytes_is_refused(tmp_path):
    directory = write_layout(tmp_path, "netflix-prize")
    write_file(directory, "combined_data_1.txt", b"\xd1:\n7,3,2005-09-06\n")
    with pytest.raises(InputError, match=r"combined_data_1\.txt is not text in utf-8"):
        load(directory)


def test_incomplete_or_malformed_layout_is_refused(tmp_path):
    directory = write_layout(tmp_path, "coat")
    write_file(directory, "train.ascii", "0 x\n")
    with pytest.raises(InputError, match="file names of Coat, but not its format"):
        load(directory)
    (write_layout(tmp_path, "netflix") / "netflix_genres.csv").unlink()
    with pytest.raises(InputError, match=r"lacks the file netflix_genres\.csv"):
        load(directory.parent / "netflix")
