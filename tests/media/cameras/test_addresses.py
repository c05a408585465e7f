"""What is shown of an address, and what is opened. Nothing here connects."""

import pytest

from nosepose import InputError
from nosepose.media.cameras.addresses import Address
from tests.clips import invoke


@pytest.mark.parametrize(
    ("text", "name", "url"),
    [
        ("rtsp://cam.test:554/a/b.sdp", "rtsp://cam.test:554/a/b.sdp", None),
        ("rtsp://me:secret@[::1]:554", "rtsp://[::1]:554", None),
        ("https://secret@cam.test/v", "https://cam.test/v", None),
        ("http://cam.test/v.cgi?user=me&pwd=secret", "http://cam.test/v.cgi", None),
        ("rtsp://cam.test/a/user=me_password=secret_channel=1.sdp", "rtsp://cam.test/a", None),
        ("rtsp://me:secret%2F@cam.test/v", "rtsp://cam.test/v", None),
        (" RTSP://me:p@secret@cam.test\n", "rtsp://cam.test", "rtsp://me:p%40secret@cam.test"),
        ("rtsp://me:a#/ secret@cam.test", "rtsp://cam.test", "rtsp://me:a%23%2F%20secret@cam.test"),
    ],
)
def test_the_name_holds_no_secret(text, name, url):
    address = Address.of(text)
    assert (address.name, address.url) == (name, url or text)
    assert "secret" not in f"{address} {address!r}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rtsp://me:12/secret@cam.test", "where the password ends"),
        ("rtsp://me:p@ss/secret@cam.test", "where the password ends"),
        ("http://cam.test/v?pwd=a@secret", "where the password ends"),
        ("rtsp://me:secret", "no valid host"),
        ("rtsp://me:secret@", "no valid host"),
        ("rtsp://me:secret@cam.test:99999", "no valid host"),
        ("http://cam.test/v\r\nX: secret", "no valid host"),
        ("ftp://me:secret@cam.test", "starts with rtsp://"),
        ("file:///secret.mp4", "starts with rtsp://"),
    ],
)
def test_a_faulty_address_is_refused_and_not_repeated(text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        Address.of(text)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "command",
    [
        *("{}", "label {}", "inspect {}", "export {}", "app {}", "train {}", "predict a --out={}"),
        *("camera --record {}.mp4", "camera --resolution {}", "camera --pose={}"),
        *("camera rtsp//me:secret@127.0.0.1:1/x", "camera 127.0.0.1:1/x?pwd=secret"),
    ],
)
def test_a_misplaced_or_mistyped_address_is_refused_and_not_repeated(command):
    with pytest.raises(InputError, match="address") as caught:
        invoke(*command.format("rtsp://me:secret@127.0.0.1:1/x").split())
    assert "secret" not in str(caught.value)
