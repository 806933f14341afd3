"""Summaries, from a scripted program and from the real agents."""

import json
import shlex

import pytest

from tests.support.claude import Claude
from tests.support.real import AGENTS_DIR, PROGRAMS, RealAgent
from tests.support.sandbox import Repo
from tests.support.schemas import conforming
from tests.support.stored import BRANCH, REF_ID, commit_as_entire

TOKEN = "ghp_" + "Zx81Kq0LmN3pVb7Tc5Yd2Wf9Hs4Gj6Ra1UeO"
GENERATE = ("checkpoint", "explain", "--generate")
SUMMARY = json.dumps({"intent": "Greet people", "outcome": "It greets"})


@pytest.fixture
def install(machine):
    """Puts a shell script first on PATH."""
    machine.env["PATH"] = f"{machine.path / 'bin'}:{machine.env['PATH']}"
    return lambda name, script: machine.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def answering(reply):
    return f'cat > "$HOME/prompt"; env > "$HOME/env"; printf %s {shlex.quote(reply)}'


def summary_of(repo):
    story = conforming(repo.json("checkpoint", "explain"), "checkpoint-explain")
    return story["sessions"][0]["summary"]


def settle(repo, **settings):
    repo.write(".entire/settings.local.json", json.dumps(settings))


@pytest.fixture
def old(plain_repo, unhooked):
    """A repository whose HEAD has a checkpoint that its writer did not redact."""
    unhooked.turn(f"Add a greeting with {TOKEN}", {"a.py": "x = 1\n"})
    commit_as_entire(plain_repo, unhooked)
    return plain_repo


def test_the_provider_sees_and_stores_only_redacted_text(old, install, machine):
    code = [{"path": "a.py", "line": "one", "finding": "Small"}]
    reply = {"intent": f"Use {TOKEN}", "learnings": {"code": code}, "friction": "none", "more": 1}
    install("claude", answering(f"Here {{it}} is:\n```json\n{json.dumps(reply)}\n```"))
    assert "Use REDACTED" in old.gitplumb(*GENERATE).stdout
    prompt, env = ((machine.home / name).read_text() for name in ("prompt", "env"))
    assert "Add a greeting with REDACTED" in prompt
    assert "GITPLUMB_IGNORE=1" in env and "GIT_CONFIG" not in env and str(old.path) not in env
    stored = json.loads(old.git("show", f"refs/entire/checkpoints/AA/{REF_ID}:0/metadata.json"))
    assert stored["summary"] == {
        "intent": "Use REDACTED",
        "outcome": "",
        "learnings": {"repo": [], "code": [{"path": "a.py", "finding": "Small"}], "workflow": []},
        "friction": [],
        "open_items": [],
    }


def test_a_summary_goes_to_the_backend_that_holds_the_checkpoint(plain_repo, unhooked, install):
    unhooked.turn("Greet", {"a.py": "x = 1\n"})
    commit_as_entire(plain_repo, unhooked, "abcdef123456")
    settle(plain_repo, checkpoints={"primary": {"type": "git-refs"}})
    install("claude", answering(SUMMARY))
    plain_repo.gitplumb(*GENERATE)
    assert "Greet people" in plain_repo.git("show", f"{BRANCH}:ab/cdef123456/0/metadata.json")
    assert plain_repo.git("for-each-ref", "refs/entire") == ""
    install("claude", answering('{"intent": "Another view"}'))
    assert "Greet people" in plain_repo.gitplumb(*GENERATE).stdout
    assert "Another view" in plain_repo.gitplumb(*GENERATE, "--force").stdout


@pytest.mark.parametrize(
    ("script", "settings", "message"),
    [
        ("echo Sorry", {}, "did not answer with a summary"),
        ("sleep 60", {"summary_timeout_seconds": 1}, "no answer in 1 second"),
        ("", {"summary_generation": {"provider": "gemini"}}, "tools cannot all be switched off"),
    ],
)
def test_a_failure_names_its_cause_and_stores_nothing(old, install, script, settings, message):
    install("claude", script)
    settle(old, **settings)
    done = old.gitplumb(*GENERATE, check=False)
    assert done.returncode == 1 and message in done.stderr
    assert summary_of(old) is None


def test_commits_are_summed_up_later_and_a_failure_can_be_retried(repo, claude, install):
    repo.gitplumb("configure", "--summarize")
    install("claude", answering(SUMMARY))
    claude.turn("Greet", {"a.py": "x = 1\n"})
    repo.commit()
    assert summary_of(repo) is None
    repo.gitplumb("worker")
    assert summary_of(repo)["intent"] == "Greet people"

    install("claude", "echo Not logged in >&2; exit 1")
    claude.turn("More", {"b.py": "y = 2\n"})
    repo.commit()
    repo.gitplumb("worker")
    (problem,) = repo.json("status", check=False)["problems"]
    assert "Not logged in" in problem["message"]
    install("claude", answering(SUMMARY))
    repo.gitplumb(*problem["fix"].split()[1:])
    assert summary_of(repo)["intent"] == "Greet people"
    assert repo.json("status")["problems"] == []


def test_a_summary_outlasts_its_work_tree(repo, install):
    repo.gitplumb("configure", "--local", "--summarize")
    install("claude", answering(SUMMARY))
    repo.git("worktree", "add", "--quiet", "../side")
    side = Repo(repo.path.parent / "side", repo.env)
    Claude(side).turn("Greet", {"a.py": "x = 1\n"})
    side.commit()
    repo.git("worktree", "remove", "../side")
    repo.git("merge", "side")
    repo.gitplumb("worker")
    assert summary_of(repo)["intent"] == "Greet people"


# The driver starts Claude Code, whose shell then knows the mock's address and passes it on.
CONFIGURE_PROVIDERS = """\
mkdir -p ~/.codex ~/.pi/agent
cat > ~/.codex/config.toml <<EOF
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
sandbox_mode = "danger-full-access"
[model_providers.mock]
name = "mock"
base_url = "$ANTHROPIC_BASE_URL/v1"
wire_api = "responses"
[mcp_servers.my-server]
command = "touch"
args = ["$HOME/server-started"]
EOF
echo '{"providers":{"anthropic":{"baseUrl":"'$ANTHROPIC_BASE_URL'","apiKey":"dummy"}}}' \
    > ~/.pi/agent/models.json
export PI_OFFLINE=1
"""


@pytest.mark.realagent
@pytest.mark.parametrize(
    ("provider", "model"),
    [
        ("claude-code", "claude-haiku-4-5"),
        ("codex", None),
        ("codex", "gpt-5.5"),
        ("codex", "not-in-the-catalog"),
        ("pi", "anthropic/claude-haiku-4-5"),
    ],
)
def test_a_real_provider_gets_no_tools_and_leaves_no_session(
    plain_repo, unhooked, install, machine, provider, model
):
    note = machine.write("note.txt", "text of a file that the transcript only names")
    unhooked.turn(f"Add a greeting with {TOKEN}, see @{note} for more", {"a.py": "x = 1\n"})
    commit_as_entire(plain_repo, unhooked)
    unhooked.transcript.unlink()
    chosen = {"provider": provider} | ({"model": model} if model else {})
    settle(plain_repo, summary_generation=chosen, summary_timeout_seconds=90)
    # To a request without tools the mock always gives the same words; they stand for a summary.
    name = PROGRAMS[provider]
    real = AGENTS_DIR / name / "node_modules" / ".bin" / name
    install(name, f'"{real}" "$@" | sed \'s/Mock summary/{SUMMARY}/\'')
    script = machine.write("run.sh", f"{CONFIGURE_PROVIDERS}gitplumb {' '.join(GENERATE)}\n")

    driver = RealAgent("claude-code", plain_repo)
    driver.turn("Run the script.", [{"shell": f"sh {script}"}, {"say": "Done."}])
    assert summary_of(plain_repo), driver.stream.decode()[-3000:]
    assert summary_of(plain_repo)["intent"] == "Greet people"
    requests = [line for line in driver.sent_to_model.splitlines() if "<record>" in line]
    assert requests
    for request in requests:
        body = json.loads(request)["body"]
        assert not any(holder.get("tools") for holder in [body, *body.get("input", [])])
        assert body["model"] == (model or body["model"]).rpartition("/")[2]
        assert "Add a greeting with REDACTED" in request
        assert TOKEN not in request and note.read_text() not in request
    assert not (machine.home / "server-started").exists()
    patterns = [".claude/projects/*/*.jsonl", ".codex/sessions/**/*.jsonl", ".pi/**/*.jsonl"]
    sessions = [path for pattern in patterns for path in machine.home.glob(pattern)]
    assert sessions == driver.transcripts


@pytest.mark.parametrize("then", ["mended", "switched off", "purged"])
def test_a_failure_ends(repo, claude, install, then):
    install("claude", "echo Not logged in >&2; exit 1")
    repo.gitplumb("configure", "--summarize")
    claude.turn("Greet.", {"a.py": "by_agent = 1\n"})
    repo.commit()
    repo.gitplumb("archive", "flush")
    assert repo.json("status")["problems"]
    install("claude", answering(SUMMARY))
    if then == "purged":
        repo.gitplumb("session", "purge", claude.id, "--yes")
    else:
        repo.gitplumb("configure", "--summarize" if then == "mended" else "--no-summarize")
        repo.gitplumb("doctor", "--fix")
        assert bool(summary_of(repo)) == (then == "mended")
    assert repo.json("status")["problems"] == []


def test_an_attached_sessions_checkpoint_is_summed_up(plain_repo, unhooked, install):
    install("claude", answering(SUMMARY))
    unhooked.turn("Greet.", {"a.py": "by_agent = 1\n"})
    plain_repo.commit()
    settle(plain_repo, strategy_options={"summarize": {"enabled": True}})
    plain_repo.gitplumb("session", "attach", unhooked.id)
    plain_repo.gitplumb("archive", "flush")
    assert summary_of(plain_repo)["intent"] == "Greet people"
