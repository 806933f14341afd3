import json

from hypothesis import given
from hypothesis import strategies as st

from gitplumb.agents import registry
from gitplumb.agents.commented_json import updated, without_comments
from tests.support.properties import seeded

SETTINGS = """\
// Shared by the team.
{
    "proxy": "https://example.com/*", /* not a comment: see the string */
    "hooks": {
        "BeforeAgent": [
            {"hooks": [{"type": "command", "command": "lint"}]} // keep this first
        ]
    } // the end
}
"""
COMMENTS = ["Shared by the team", "not a comment", "keep this first", "the end"]


def test_enable_and_uninstall_keep_the_comments_in_gemini_clis_settings(plain_repo):
    path = plain_repo.write(".gemini/settings.json", SETTINGS)
    plain_repo.gitplumb("enable", "--agent", "gemini")
    enabled = path.read_text()
    hooks = json.loads(without_comments(enabled))["hooks"]
    assert {event: len(entries) for event, entries in hooks.items()} == {
        "BeforeAgent": 2,
        "AfterAgent": 1,
        "SessionEnd": 1,
        "BeforeTool": 1,
        "AfterTool": 1,
    }
    assert all(comment in enabled for comment in COMMENTS)
    assert plain_repo.json("status")["problems"] == []

    path.write_text(f"// Added since.\n{enabled}")
    plain_repo.gitplumb("disable", "--uninstall")
    assert path.read_text() == f"// Added since.\n{SETTINGS}"


def test_a_file_with_only_a_comment_left_is_not_removed():
    gemini = registry.agent("gemini")
    content = gemini.with_hooks(b"{ // mine\r\n}\r\n", lambda event: f"gitplumb {event}")
    assert content.count(b"\n") == content.count(b"\r\n")
    assert gemini.without_hooks(content) == b"{ // mine\r\n}\r\n"


def test_hook_settings_past_the_limit_of_nesting_are_refused(plain_repo):
    for depth in (64, 100_000):
        plain_repo.write(".claude/settings.json", f'{{"a": {"[" * depth}{"]" * depth}}}')
        done = plain_repo.gitplumb("enable", "--agent", "claude-code", check=False)
        assert "are nested deeper than the limit of 64 levels" in done.stderr


keys = st.sampled_from(["a", "b", "c", "//"])
lists = st.sets(st.integers(0, 3)).map(sorted)
objects = st.recursive(
    st.dictionaries(keys, st.sampled_from([None, "/*", "*/"]) | lists),
    lambda inner: st.dictionaries(keys, inner | lists),
    max_leaves=3,
)
gaps = st.sampled_from(["", "", " ", "\n", ' /* ", */', "// ], }\n"])


def unordered(value):
    if isinstance(value, dict):
        return {key: unordered(item) for key, item in value.items()}
    return sorted(value) if isinstance(value, list) else value


@seeded(150)
@given(objects, objects, st.data())
def test_any_change_gives_the_new_value_wherever_the_comments_are(old, new, data):
    text = "".join(token + data.draw(gaps) for token in json.JSONEncoder().iterencode(old))
    assert unordered(json.loads(without_comments(updated(text, new, "  ")))) == new
