import logging
import threading
import time
import traceback

import pytest
from fake_language_model import run_language_model, send_completion, send_response

from factpath.core.errors import FactpathError
from factpath.questions.language_model import client
from factpath.questions.language_model.client import API_KEY_VARIABLE, LanguageModel

API_KEY = "sk-secret123"
MESSAGES = [{"role": "user", "content": "Hello"}]
JSON_SCHEMA = {"type": "object"}


def send_request(url, **options):
    return LanguageModel(url, **options).request_json(MESSAGES, json_schema=JSON_SCHEMA)


@pytest.mark.parametrize("api_key", [API_KEY, ""])
def test_a_request_has_the_schema_and_only_factpaths_own_key(monkeypatch, api_key):
    monkeypatch.setenv(API_KEY_VARIABLE, api_key)
    monkeypatch.setenv("OPENAI_API_KEY", "another service's key")
    with run_language_model(lambda handler: send_completion(handler, "{}")) as (url, requests):
        assert send_request(url + "/", name="small") == "{}"
    [request] = requests
    assert request.path == "/v1/chat/completions"
    assert request.headers["Authorization"] == (f"Bearer {api_key}" if api_key else None)
    assert (request.body["model"], request.body["messages"]) == ("small", MESSAGES)
    assert request.body["response_format"]["json_schema"]["schema"] == JSON_SCHEMA


@pytest.mark.parametrize("status", [401, 500])
def test_an_echoed_key_reaches_no_error_or_log(monkeypatch, caplog, status):
    monkeypatch.setenv(API_KEY_VARIABLE, API_KEY)
    caplog.set_level(logging.DEBUG)

    def echo_key(handler):
        send_response(handler, handler.headers["Authorization"].encode(), status=status)

    with run_language_model(echo_key) as (url, _), pytest.raises(FactpathError, match=f"status {status}") as failure:
        send_request(url)
    assert API_KEY not in caplog.text + "".join(traceback.format_exception(failure.value))


def test_a_key_is_not_sent_in_plain_text_to_another_host(monkeypatch):
    monkeypatch.setenv(API_KEY_VARIABLE, API_KEY)
    monkeypatch.setattr(client, "is_loopback", lambda host: False)
    with run_language_model(pytest.fail) as (url, requests), pytest.raises(FactpathError, match="only over HTTPS"):
        send_request(url)
    assert not requests


def test_neither_a_redirect_nor_a_proxy_receives_a_local_request(monkeypatch):
    with run_language_model(lambda handler: send_completion(handler, "{}")) as (other_url, other_requests):
        monkeypatch.setenv("http_proxy", other_url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("NO_PROXY", "")

        def redirect_request(handler):
            send_response(handler, b"", status=307, headers=[("Location", other_url)])

        with run_language_model(redirect_request) as (url, _), pytest.raises(FactpathError, match="redirect"):
            send_request(url)
    assert not other_requests


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        (b"<html>", 200, "did not return a chat completion"),
        (b'{"choices": []}', 200, "did not return a chat completion"),
        (b"no such model", 404, "status 404. 'no such model'"),
        (b" " * (client.MAX_RESPONSE_BYTES + 1), 200, "sent more than"),
    ],
    ids=["html", "no choice", "error", "oversized"],
)
def test_an_invalid_response_is_an_error(content, status, message):
    server = run_language_model(lambda handler: send_response(handler, content, status=status))
    with server as (url, _), pytest.raises(FactpathError, match=message):
        send_request(url)


@pytest.mark.parametrize("is_sending", [False, True])
def test_a_silent_or_slow_server_times_out(is_sending):
    is_finished = threading.Event()

    def delay_response(handler):
        if is_sending:
            handler.send_response(200)
            handler.end_headers()
        while not is_finished.is_set():
            handler.wfile.write(b" " * is_sending)
            time.sleep(0.01)

    with run_language_model(delay_response) as (url, _):
        try:
            with pytest.raises(FactpathError, match=r"within 0\.2 seconds"):
                send_request(url, timeout_seconds=0.2)
        finally:
            is_finished.set()


@pytest.mark.parametrize(
    "url",
    ["", "127.0.0.1:1", "file:///v1", "http://[", "http://user:secret@127.0.0.1/v1", "http://127.0.0.1/?key=secret"],
)
def test_an_invalid_url_is_refused_without_its_credentials(url):
    with pytest.raises(FactpathError, match="URL must") as failure:
        LanguageModel(url)
    assert "secret" not in str(failure.value)
