import pytest

from decisions.plan.reply import ChangeRow, PlanReply


@pytest.mark.parametrize(
    ("path", "body", "detail"),
    [
        ("preview/", [], "the body must be a JSON object"),
        ("preview/", {"manifest": 1}, "`manifest` must be a string"),
        ("preview/", {"manifest": "", "instance": True}, "`instance` must be a string"),
        ("whatif/", {}, "`instance` is required"),
        ("whatif/", {"instance": ""}, "`instance` is required"),
        ("whatif/", {"instance": "a", "remove": {}}, "`remove` must be a list"),
        ("whatif/", {"instance": "a", "remove": [None]}, "`remove[0]` must be a JSON object"),
        ("whatif/", {"instance": "a", "remove": [{"kind": "a", "name": 1}]}, "`remove[0].name` must be a string"),
        ("whatif/", {"instance": "a", "remove": [{"nmae": "a"}]}, "`remove[0]` has the unknown key `nmae`"),
        ("whatif/", {"instance": "a", "remove": [{}] * 1001}, "`remove` has more than the limit of 1,000"),
    ],
)
def test_a_bad_body_is_a_400_that_names_the_field(api, path, body, detail):
    response = api.client.post(f"/api/v1/{path}", body, content_type="application/json")

    assert response.status_code == 400
    assert response.json()["detail"].startswith(detail)


@pytest.mark.parametrize(("path", "reply"), [("preview/", PlanReply), ("whatif/", PlanReply)])
def test_the_schema_comes_from_the_reply_types(api, path, reply):
    schema = api.client.get("/api/v1/schema/", headers={"accept": "application/json"}).json()

    keys = schema["paths"][f"/api/v1/{path}"]["post"]["responses"]["200"]["content"]["application/json"]["schema"]
    change = keys["properties"]["changes"]["items"]["properties"]
    assert keys["properties"].keys() == reply.__annotations__.keys()
    assert change.keys() == ChangeRow.__annotations__.keys()
    assert "delete" in change["action"]["enum"]
