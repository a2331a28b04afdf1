import io
import os
import shutil
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn.cli import main
from edgeturn.downloads import install, transfer
from edgeturn.errors import EdgeturnError
from edgeturn.recognizers import load_recognizer, store

NAME = "vosk-model-small-xx-0.1"
FILES = {"am/final.mdl": b"acoustic model", "conf/model.conf": b"--beam=10"}


def zipped(files, folder=""):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(folder + name, data)
    return content.getvalue()


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(autouse=True)
def site(monkeypatch):
    """Stands in for both download sites. Maps a path to its content and its announced size."""
    pages = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in pages:
                return self.send_error(404)
            content, size = pages[self.path]
            self.send_response(200)
            self.send_header("Content-Length", size or len(content))
            self.end_headers()
            return self.wfile.write(content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(install, "VOSK_SITE", address)
        for name, release in install.RELEASES.items():
            monkeypatch.setitem(install.RELEASES, name, replace(release, site=address))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield pages
        server.shutdown()


@pytest.fixture
def models(tmp_path):
    return tmp_path / "models"


@pytest.fixture
def run(models, capsys):
    def run(*arguments, status=0):
        assert main(["models", *map(str, arguments), "--models-dir", str(models)]) == status
        output = capsys.readouterr()
        return output.err if status else output.out

    return run


@pytest.fixture
def refusal(run, models):
    """The one line of a fetch that fails and leaves nothing behind."""

    def refusal(*arguments):
        (line,) = run("fetch", *arguments, status=1).splitlines()
        assert not list(models.glob("*"))
        return line

    return refusal


def test_a_vosk_model_is_downloaded_once_and_listed(site, run, models):
    assert "edgeturn models fetch moonshine" in run()
    site[f"/{NAME}.zip"] = zipped(FILES, f"{NAME}/"), None
    run("fetch", NAME)
    assert files_in(models) == {f"{NAME}/{name}": data for name, data in FILES.items()}
    site.clear()
    assert "already installed" in run("fetch", NAME)
    assert str(models / NAME) in run("list")


def test_the_config_names_the_models_folder(site, models, tmp_path, capsys):
    (config := tmp_path / "edgeturn.toml").write_text('[recognizer]\nmodels_dir = "models"')
    site[f"/{NAME}.zip"] = zipped(FILES), None
    assert main(["models", "--config", str(config), "fetch", NAME]) == 0
    assert files_in(models / NAME) == FILES
    assert main(["models", "list", "--config", str(config)]) == 0
    assert str(models / NAME) in capsys.readouterr().out


@pytest.mark.parametrize("folder", ["", "renamed/"])
def test_a_zip_installs_offline(run, models, tmp_path, folder):
    (tmp_path / "copy.ZIP").write_bytes(zipped(FILES, folder))
    run("fetch", NAME, "--from", tmp_path / "copy.ZIP")
    assert files_in(models / NAME) == FILES


def test_another_user_can_read_a_model_from_a_private_folder(run, models, tmp_path):
    umask = os.umask(0o077)
    try:
        zipfile.ZipFile(io.BytesIO(zipped(FILES))).extractall(tmp_path / "private")
        run("fetch", "mine", "--from", tmp_path / "private")
    finally:
        os.umask(umask)
    assert files_in(models / "mine") == FILES
    for path in [models, *models.rglob("*")]:
        assert path.stat().st_mode & 0o777 == (0o755 if path.is_dir() else 0o644)


def test_what_a_power_cut_left_is_not_a_model_and_is_cleared(site, run, models):
    zipfile.ZipFile(io.BytesIO(zipped(FILES))).extractall(models / ".staging")
    assert store.installed_models(models) == {}
    site[f"/{NAME}.zip"] = zipped(FILES), None
    run("fetch", NAME)
    assert [path.name for path in models.iterdir()] == [NAME]


def test_a_folder_in_the_way_is_kept(run, models):
    (models / NAME).mkdir(parents=True)
    (models / NAME / "notes").write_text("mine")
    assert "in the way" in run("fetch", NAME, status=1)
    assert files_in(models / NAME) == {"notes": b"mine"}


@pytest.mark.parametrize(
    ("content", "size", "cause"),
    [
        pytest.param(zipped(FILES), 9999, "broke off", id="cut"),
        pytest.param(b"", 10**11, "larger than 8 GB", id="huge"),
        pytest.param(b"<html>Log in</html>", None, "cannot unzip", id="portal"),
        pytest.param(zipped({"README": b"hi"}), None, "holds 0 Vosk models", id="no model"),
        pytest.param(zipped({**FILES, "../x": b""}), None, "outside it", id="escape"),
        pytest.param(zipped({"a/" * 20 + "x": b""}), None, "too deep", id="deep"),
        pytest.param(zipped({"x": bytes(10**6)}), None, "50 times its size", id="bomb"),
        pytest.param(zipped({f"{i}": b"" for i in range(1001)}), None, "1000 files", id="many"),
    ],
)
def test_a_bad_download_is_refused(site, refusal, content, size, cause):
    site[f"/{NAME}.zip"] = content, size
    assert cause in refusal(NAME)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([NAME], "Not Found"),
        (["../up"], "not a model's name"),
        (["whisper"], "choose moonshine or"),
        ([NAME, "--from", "nowhere.zip"], "no zip or folder at nowhere.zip"),
    ],
)
def test_a_wrong_name_is_refused(refusal, arguments, cause):
    assert cause in refusal(*arguments)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(position=st.integers(0, len(zipped(FILES)) - 1), byte=st.integers(0, 255))
def test_a_damaged_zip_unpacks_right_or_is_refused(tmp_path_factory, position, byte):
    folder, content = tmp_path_factory.mktemp("zip"), bytearray(zipped(FILES))
    content[position] = byte
    (folder / "model.zip").write_bytes(content)
    try:
        transfer.unpack(folder / "model.zip", folder / "files")
    except EdgeturnError:
        return
    assert files_in(folder / "files").items() <= FILES.items()


def test_moonshine_with_a_wrong_checksum_is_refused(site, refusal):
    for file in ("tokenizer.json", "onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx"):
        site[f"/{file}"] = b"another version", None
    assert "tokenizer.json from http://127.0.0.1" in refusal("moonshine")


def test_moonshine_installs_from_another_machines_folder_and_is_mended(
    run, models, moonshine_folder
):
    run("fetch", "moonshine", "--from", moonshine_folder)
    assert "already installed" in run("fetch", "moonshine")
    shutil.copy(models / "moonshine" / store.VOCABULARY, models / "moonshine" / store.WEIGHTS)
    run("fetch", "moonshine", "--from", moonshine_folder)
    assert load_recognizer("moonshine", models).language == "en"


def test_only_moonshine_is_suggested_for_english(run):
    listing = run()
    assert "recommended for English" in listing.splitlines()[0]
    assert "moonshine-base" in listing and "vosk-model" not in listing


def test_one_moonshine_is_not_installed_as_the_other(refusal, moonshine_folder):
    assert "another version" in refusal("moonshine-base", "--from", moonshine_folder)
