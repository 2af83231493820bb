"""A Chat Completions server on loopback that gives scripted answers, and the scripts' words."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 400}}


class ChatServer(ThreadingHTTPServer):
    """It holds its port from the start, and refuses connections until it is `listening`."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        # Pairs of a role and its answer. An Event among them holds the next answer back until it is set.
        self.script = list(script)
        self.answered = []
        self.holding = threading.Event()
        self.flags = ["--model", "openai-compatible:gpt-4o", "--base-url", f"http://127.0.0.1:{self.server_port}/v1"]

    @contextmanager
    def listening(self):
        with self:
            self.server_activate()
            threading.Thread(target=self.serve_forever, args=[0.02]).start()
            try:
                yield self
            finally:
                self.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script = self.server.script
        if script and isinstance(script[0], threading.Event):
            gate = script.pop(0)
            self.server.holding.set()
            if not gate.wait(20):
                return
        role = request["response_format"]["json_schema"]["name"]
        if not script or script[0][0] != role:
            self.send_error(400, f"The script has no {role} here")
            return
        self.server.answered.append(role)
        message = {"role": "assistant", "content": json.dumps(script.pop(0)[1])}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        body = json.dumps({"id": "1", "model": request["model"], "choices": [choice], "usage": USAGE}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


FINISH = {"kind": "finish", "reason": "Nothing more to ask."}
REJECT = {"kind": "reject", "reason": "It did not change."}
CHECKPOINT = {"kind": "checkpoint", "intent": "completion", "reason": "Enough is known."}


def query(sql):
    return {"kind": "query", "queries": [{"tool": "sql", "arguments": {"query": sql}}]}


def framing(*components):
    return "framing", {"hypotheses": [{"statement": f"{name} is at fault.", "component": name} for name in components]}


def short_step(next_):
    return "short_step", {"notes": [], "next": next_}


def consolidation(next_, confidence="plausible", *supporting):
    findings = [{"direction": "supports", "text": "It shows the fault.", "evidence_refs": [ref]} for ref in supporting]
    brief = {"assessment": "So far.", "confidence": confidence, "uncertainties": [], "next_question": "What else?"}
    return "consolidation", {**brief, "findings": findings, "retire": [], "next": next_}


def full_turn(next_):
    return "full_turn", {**consolidation(next_)[1], "questions": []}


def diagnosis(*rivals, adequate=True):
    return "diagnosis", {
        "verdict": "supported",
        "hypothesis_id": "H1",
        "root_cause": "The database ran out of CPU.",
        "evidence_refs": ["E2"],
        "alternatives": [
            {"hypothesis_id": rival, "assessment": "ruled_out", "reason": "It is flat.", "evidence_refs": ["E2"]}
            for rival in rivals
        ],
        "countercheck": {"description": "Nothing else moved.", "evidence_refs": ["E2"], "adequate": adequate},
        "suspects": [{"component": "db", "reason": "Its CPU rose."}],
        "change": {"title": "Give db more CPU", "description": "Double its limit.", "verification": "CPU falls."},
    }


def nine_calls(*, adequate=True):
    return [
        framing("db", "cache"),
        full_turn(query("SELECT component, max(value) AS peak FROM metrics GROUP BY ALL ORDER BY ALL")),
        full_turn(query("SELECT max(value) FROM metrics WHERE component = 'cache'")),
        short_step(CHECKPOINT),
        consolidation(FINISH, "supported", "E2"),
        short_step(query("SELECT min(value) FROM metrics WHERE component = 'cache'")),
        short_step(CHECKPOINT),
        consolidation(REJECT, "weakened"),
        diagnosis("H2", adequate=adequate),
    ]


def one_test(name, **order):
    return [
        framing("db"),
        full_turn({"kind": "test", "name": name, "instructions": "Watch the CPU.", **order}),
        short_step(CHECKPOINT),
        consolidation(FINISH, "supported", "E2"),
        diagnosis(),
    ]
