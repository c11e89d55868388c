"""The REST API, in this process."""

from datetime import timedelta

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from override_support import VALUES, WELCOME, eventually, publish, words, write_project
from promptweld.overrides import OverrideStore
from promptweld.overrides.credentials import create_credential, revoke_credential
from promptweld.server import Identity, create_app
from promptweld.text.differences import differences

pytest_plugins = ["override_fixtures"]

PEOPLE = ("reader", "editor", "admin")
DRAFT = {"key": "tone", "body": "A draft."}
RENDER = {"profile": "agent", "variables": VALUES}
# Each route, with the roles that may call it, a body, and what another tenant gets.
ROUTES = {
    ("GET", "/v1/me"): (PEOPLE, None, 200),
    ("GET", "/v1/status"): (PEOPLE, None, 200),
    ("GET", "/v1/prompts/descriptors"): (PEOPLE, None, 200),
    ("GET", "/v1/prompts"): (PEOPLE, None, 200),
    ("GET", "/v1/prompts/{id}"): (PEOPLE, None, 404),
    ("GET", "/v1/prompts/{id}/diff"): (PEOPLE, None, 404),
    ("GET", "/v1/audit"): (PEOPLE, None, 200),
    ("POST", "/v1/preview"): (PEOPLE, DRAFT, 200),
    ("POST", "/v1/prompts"): (("editor", "admin"), DRAFT, 201),
    ("POST", "/v1/prompts/{id}/activate"): (("admin",), None, 404),
    ("POST", "/v1/prompts/{id}/decline"): (("editor", "admin"), None, 404),
    ("DELETE", "/v1/prompts/active/{key}"): (("admin",), None, 204),
    ("POST", "/v1/render"): (("service",), RENDER, 200),
}


@pytest.fixture
def store(sqlite_url, editable_build):
    return OverrideStore(sqlite_url, editable_build)


@pytest.fixture
def api(store):
    with TestClient(create_app(store)) as client:
        yield client


@pytest.fixture
def bearer(store):
    def headers(role, tenant="acme", name=None, **options):
        token, _ = create_credential(store.database, tenant, name or role, role, **options)
        return {"Authorization": f"Bearer {token}"}

    return headers


def test_the_table_of_routes_is_complete(api):
    paths = api.get("/openapi.json").json()["paths"]
    declared = {
        (method.upper(), path): paths[path][method] for path in paths for method in paths[path]
    }
    assert set(declared) == {*ROUTES, ("GET", "/healthz")}
    assert all(declared[route]["security"] for route in ROUTES)


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_each_route_needs_a_token_a_role_and_the_right_tenant(api, store, bearer, method, path):
    roles, body, stranger_gets = ROUTES[method, path]
    active = publish(store, "tone", "Acme's own words.")
    version = store.create_version("acme", "tone", "More of its own words.", author="editor")

    def send(headers):
        return api.request(
            method, path.format(id=version.id, key="tone"), json=body, headers=headers
        )

    for headers in ({}, {"Authorization": "Bearer pw_wrong"}, {"Authorization": "Basic eDp5"}):
        refused = send(headers)
        assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    for role in {*PEOPLE, "service"} - set(roles):
        assert send(bearer(role)).status_code == 403
    strangers = send(bearer(roles[-1], tenant="other"))
    assert strangers.status_code == stranger_gets
    assert not any(mark in strangers.text for mark in ("own words", version.id, "acme"))
    assert store.versions("acme") == [version, active]
    for role in roles:
        assert send(bearer(role)).is_success


def test_another_tenants_version_cannot_be_compared_against_or_paged_from(api, store, bearer):
    theirs, ours = (
        publish(store, "tone", "Theirs.", tenant="other"),
        publish(store, "tone", "Ours."),
    )
    for path in (
        f"/v1/prompts/{ours.id}/diff?against={theirs.id}",
        f"/v1/prompts?after={theirs.id}",
    ):
        assert api.get(path, headers=bearer("admin")).status_code == 404


def test_save_activate_render_and_return_to_the_default(api, bearer):
    editor, admin, service = bearer("editor", name="ed"), bearer("admin"), bearer("service")
    draft = {"key": "welcome", "body": "Hi: %topics%", "note": "shorter"}
    saved = api.post("/v1/prompts", json=draft, headers=editor).json()
    assert (saved["author"], saved["note"], saved["active"]) == ("ed", "shorter", False)
    assert api.post(f"/v1/prompts/{saved['id']}/activate", headers=admin).json()["active"]
    rendered = api.post("/v1/render", json=RENDER, headers=service).json()
    assert rendered["system"].startswith("Hi: prices")
    assert rendered["receipt"]["overrides"]["welcome"]["id"] == saved["id"]
    assert api.delete("/v1/prompts/active/welcome", headers=admin).status_code == 204
    assert (
        api.post("/v1/render", json=RENDER, headers=service).json()["system"].startswith("Welcome")
    )
    events = api.get("/v1/audit", headers=editor).json()["items"]
    assert [(e["action"], e["actor"]) for e in events] == [
        ("deactivate", "admin"),
        ("activate", "admin"),
    ]


@pytest.mark.parametrize(
    ("method", "path"), [route for route in ROUTES if "render" not in route[1]]
)
def test_a_request_meant_to_be_someone_elses_is_refused(api, store, bearer, method, path):
    version = store.create_version("阿克美", "tone", "Saved.", author="ann")
    ann = api.get("/v1/me", headers=bearer("reader", "阿克美", "ann")).json()["id"]

    def send(tenant, name):
        headers = bearer("admin", tenant, name) | {"Promptweld-Caller": ann}
        address = path.format(id=version.id, key="tone")
        return api.request(method, address, json=ROUTES[method, path][1], headers=headers)

    for refused in (send("阿克美", "bob"), send("other", "ann")):
        assert (refused.status_code, refused.json()["code"]) == (409, "caller-changed")
    assert (store.versions("阿克美"), store.versions("other")) == ([version], [])
    assert send("阿克美", "ann").is_success


def test_an_activation_replaces_only_the_version_that_it_names(api, store, bearer):
    first, second = publish(store, "tone", "One."), publish(store, "tone", "Two.")
    third = store.create_version("acme", "tone", "Three.", author="ann")
    chinese = store.create_version("acme", "tone", "三。", author="ann", locale="zh")

    def activate(version, **body):
        return api.post(f"/v1/prompts/{version.id}/activate", json=body, headers=bearer("admin"))

    for stale in (None, first.id):
        refused = activate(third, replaces=stale)
        assert (refused.status_code, refused.json()["code"]) == (409, "conflict")
    assert activate(third, replace=first.id).status_code == 422
    assert store.versions("acme", active=True) == [second]
    assert activate(third, replaces=second.id).json()["active"]
    assert activate(chinese, replaces=None).json()["active"]
    assert activate(first).json()["active"]


def test_a_return_to_the_default_removes_only_the_version_that_it_names(api, store, bearer):
    first, second = publish(store, "tone", "One."), publish(store, "tone", "Two.")

    def status_of(replaces):
        query = {"locale": "*", "replaces": replaces}
        return api.delete("/v1/prompts/active/tone", params=query, headers=admin).status_code

    admin = bearer("admin")
    assert [status_of(stale) for stale in (first.id, "null", "")] == [409, 409, 409]
    assert store.versions("acme", active=True) == [second]
    assert [status_of(id) for id in (second.id, second.id, "null", "")] == [204, 409, 204, 204]


def test_an_admin_or_the_author_declines_a_version_that_was_never_active(api, store, bearer):
    used = publish(store, "policy", "Used. %safety%")
    eds, eves = (
        store.create_version("acme", "policy", "%safety%!", author=a) for a in ("ed", "eve")
    )
    ed, admin = bearer("editor", name="ed"), bearer("admin")

    def post(version, action, headers):
        return api.post(f"/v1/prompts/{version.id}/{action}", headers=headers)

    assert api.get("/v1/status", headers=ed).json()["prompts"][0]["awaiting_review"] == 2
    assert post(eves, "decline", ed).status_code == 403
    declined = post(eds, "decline", ed).json()
    assert (declined["declined"], declined["awaiting_review"]) == (True, False)
    pending = api.get("/v1/prompts?pending=true", headers=ed).json()["items"]
    assert [version["id"] for version in pending] == [eves.id]
    assert post(eves, "decline", admin).json()["declined"]
    assert post(eves, "activate", admin).status_code == 422
    assert post(used, "decline", admin).status_code == 422
    assert len(api.get("/v1/prompts", headers=ed).json()["items"]) == 3


def test_a_save_that_is_sent_again_makes_one_version(api, bearer):
    def number(key, draft=DRAFT):
        headers = bearer("editor") | {"Idempotency-Key": key}
        return api.post("/v1/prompts", json=draft, headers=headers).json()["number"]

    assert [number("a"), number("a"), number("b")] == [1, 1, 2]
    assert number("a", DRAFT | {"body": "Edited since."}) == 3


def test_the_status_names_the_versions_that_a_new_build_breaks(project, store, sqlite_url, bearer):
    broken = publish(store, "welcome", "Of %topics%.")
    publish(store, "tone", "Fine.")
    write_project(project).fragment("welcome", WELCOME, overridable={"require": ["company"]})
    project.build()
    with TestClient(create_app(OverrideStore(sqlite_url, project.out))) as api:
        tone, welcome = api.get("/v1/status", headers=bearer("reader")).json()["prompts"]
        assert api.post("/v1/render", json=RENDER, headers=bearer("service")).is_error
    assert (tone["broken"], tone["active"][0]["body"]) == ([], "Fine.")
    [breakage] = welcome["broken"]
    assert (breakage["id"], breakage["diagnostics"][0]["code"]) == (
        broken.id,
        "missing-placeholder",
    )


def test_a_second_token_of_the_author_is_no_second_person(api, bearer):
    draft = {"key": "policy", "body": "Ask. %safety%"}
    saved = api.post("/v1/prompts", json=draft, headers=bearer("admin", name="ann")).json()
    assert saved["awaiting_review"]
    activate = f"/v1/prompts/{saved['id']}/activate"
    refused = api.post(activate, headers=bearer("admin", name="ann"))
    assert (refused.status_code, refused.json()["code"]) == (403, "review-needed")
    assert api.post(activate, headers=bearer("admin", name="bob")).status_code == 200


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"body": "%secret%"}, "forbidden-placeholder"),
        ({"body": words(400)}, "over-budget"),
        ({"key": "private"}, "not-overridable"),
        ({"locale": "fr"}, "unknown-locale"),
        ({"body": None}, "invalid-value"),
        ({"tenant": "other"}, "unknown-key"),
        ({"author": "someone else"}, "unknown-key"),
    ],
)
def test_a_refused_save_carries_diagnostics(api, bearer, change, code):
    refused = api.post("/v1/prompts", json=DRAFT | change, headers=bearer("editor"))
    assert (refused.status_code, refused.json()["diagnostics"][0]["code"]) == (422, code)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"profile": "nobody"}, "invalid-context"),
        ({"context": {"mode": {"a": 1}}}, "invalid-context"),
        ({"variables": {}}, "invalid-variable"),
        ({"variables": VALUES | {"topics": words(999)}}, "over-budget"),
    ],
)
def test_a_refused_render_says_why(api, bearer, change, code):
    refused = api.post("/v1/render", json=RENDER | change, headers=bearer("service"))
    assert (refused.status_code, refused.json()["code"]) == (422, code)


def test_malformed_and_oversized_bodies_are_refused(api, bearer):
    headers = bearer("editor") | {"Content-Type": "application/json"}
    for content, statuses in [
        (b"{", {422}),
        (b"\xff\xfe\xfd", {400, 422}),
        (b"[" * 200_000, {400, 422}),
        (rb'{"key": "tone", "body": "\ud800"}', {422}),
        (rb'{"key": "\ud800", "body": "", "\ud800": 1}', {422}),
        (b" " * (4 * 2**20 + 1), {413}),
        (iter([b" " * 2**20] * 5), {413}),
    ]:
        refused = api.post("/v1/prompts", content=content, headers=headers)
        assert refused.status_code in statuses
        assert refused.json()["message"]
    assert api.post("/v1/prompts", content=b"{").status_code == 401


def test_a_preview_shows_this_fragment_alone(api, bearer):
    draft = {"key": "policy", "body": "Ask. %safety%"}
    preview = api.post("/v1/preview", json=draft, headers=bearer("reader")).json()
    assert preview["parts"] == [
        {"kind": "text", "text": "Ask. "},
        {"kind": "slot", "text": "safety"},
    ]
    assert (preview["ok"], preview["usage"][0]["error"]) == (True, 340)
    assert [found["code"] for found in preview["diagnostics"]] == ["omitted-placeholder"]


@pytest.mark.parametrize("path", ["/v1/prompts", "/v1/prompts/descriptors", "/v1/audit"])
def test_pages_add_up_to_the_whole(api, store, bearer, path):
    for number in range(3):
        publish(store, "tone", f"Text {number}.")
    headers = bearer("reader")
    first = api.get(path, params={"limit": 2}, headers=headers).json()
    last = api.get(path, params={"limit": 1, "after": first["next"]}, headers=headers).json()
    assert last["next"] is None
    assert first["items"] + last["items"] == api.get(path, headers=headers).json()["items"]
    assert api.get(path, params={"limit": 201}, headers=headers).status_code == 422


def test_a_diff_marks_words(api, store, bearer):
    version = publish(store, "welcome", WELCOME.replace("Speak", "Write"))
    diff = api.get(f"/v1/prompts/{version.id}/diff", headers=bearer("reader")).json()
    changed = [(s["kind"], s["text"]) for s in diff["segments"] if s["kind"] != "same"]
    assert changed == [("removed", "Speak"), ("added", "Write")]


def test_a_diff_of_a_long_text_stays_fine_grained():
    before = "\n\n".join(f"Rule {number}: be kind." for number in range(1000))
    segments = differences(before, before.replace("Rule 1:", "Law 1:").replace("998", "999"))
    assert [s.text for s in segments if s.kind != "same"] == ["Rule", "Law", "998", "999"]


@given(*[st.text("ab \n\r中😀.", max_size=40)] * 2, st.sampled_from([1, 3, 500]))
def test_a_diff_gives_back_both_texts(before, after, repeats):
    segments = differences(before * repeats, after * repeats)
    assert "".join(s.text for s in segments if s.kind != "added") == before * repeats
    assert "".join(s.text for s in segments if s.kind != "removed") == after * repeats


def test_revoked_and_expired_tokens_stop_at_once(api, store, bearer):
    token, credential = create_credential(store.database, "acme", "app", "service")
    headers = {"Authorization": f"bearer {token}"}
    assert api.post("/v1/render", json=RENDER, headers=headers).status_code == 200
    revoke_credential(store.database, credential.id)
    assert api.post("/v1/render", json=RENDER, headers=headers).status_code == 401
    expired = api.get("/v1/me", headers=bearer("admin", lifetime=timedelta(0)))
    assert (expired.status_code, expired.json()["message"]) == (401, "the token is expired")


def test_in_an_outage_a_known_service_still_renders(api, store, bearer, tmp_path):
    admin, service, unseen = bearer("admin"), bearer("service"), bearer("service")
    version = store.create_version("acme", "tone", "Mine.", author="ann")
    api.post(f"/v1/prompts/{version.id}/activate", headers=admin)
    api.post("/v1/render", json=RENDER, headers=service)
    assert api.get("/healthz").json() == {"status": "ok"}
    (tmp_path / "prompts.db").unlink()
    for _ in range(2):
        assert "Mine." in api.post("/v1/render", json=RENDER, headers=service).json()["system"]
    assert api.post("/v1/render", json=RENDER, headers=unseen).status_code == 503
    refused = api.post("/v1/prompts", json=DRAFT, headers=admin)
    assert refused.status_code == 503
    assert "prompts.db" not in refused.text
    eventually(lambda: api.get("/healthz").json() == {"status": "degraded"})


def by_cookie(request):
    return Identity("acme", name, "admin") if (name := request.cookies.get("user")) else None


async def by_cookie_async(request):
    return by_cookie(request)


@pytest.mark.parametrize("authenticate", [by_cookie, by_cookie_async])
def test_a_host_mounts_it_with_its_own_sign_in(store, bearer, authenticate):
    host = FastAPI()
    host.mount("/settings", create_app(store, authenticate=authenticate))
    assert TestClient(host).get("/settings/v1/me", headers=bearer("admin")).status_code == 401
    client = TestClient(host, cookies={"user": "ann"})
    assert client.get("/settings/").url.path == "/settings/admin/prompts"
    for headers, status in [
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec-Fetch-Site": "same-origin"}, 201),
        ({"Origin": "http://testserver"}, 201),
    ]:
        assert (
            client.post("/settings/v1/prompts", json=DRAFT, headers=headers).status_code == status
        )
    assert [version.author for version in store.versions("acme")] == ["ann", "ann"]
