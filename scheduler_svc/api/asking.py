"""Puts a question to an ended case, and waits for the answer (D6)."""

from rootward.common.v1.answer_pb2 import Reply
from rootward.common.v1.error_pb2 import ERROR_REASON_WRONG_STATE
from rootward.errors import CallerError
from rootward.investigation.v1.investigation_pb2 import AskQuestionRequest, AskQuestionResponse
from rootward.journal.v1.event_pb2 import Event, QuestionAsked
from scheduler_svc.api.checks import check_length, digest_of, is_retry
from scheduler_svc.controller.state import CaseState
from scheduler_svc.driver.workspaces import Workspace
from scheduler_svc.journal.cases import Entry
from scheduler_svc.journal.store import ConflictError

MAX_QUESTIONS = 50
MAX_QUESTION_CHARACTERS = 1000


async def ask_question(workspace: Workspace, request: AskQuestionRequest, asker: str) -> AskQuestionResponse:
    check_length("request_id", request.request_id, 200)
    check_length("question", request.question, MAX_QUESTION_CHARACTERS, required=True)
    # One question is open at a time. Whoever comes next helps to finish it, since its asker may be gone.
    state = await workspace.journal.load(request.case_id)
    while state.open_question:
        state = await workspace.driver.answer(state)
    if is_retry(state, request.request_id, digest_of(request)):
        place = [question.request_id for question in state.questions].index(request.request_id)
    else:
        _check_state(state)
        asked, place = QuestionAsked(text=request.question.strip(), asker=asker), len(state.questions)
        event = Event(question_asked=asked, request_id=request.request_id, request_digest=digest_of(request))
        try:
            state = await workspace.journal.commit(state, Entry([event]))
        except ConflictError:
            return await ask_question(workspace, request, asker)
        state = await workspace.driver.answer(state)
    reply = state.questions[place].reply or Reply()
    return AskQuestionResponse(answer=reply.answer, evidence_refs=reply.evidence_refs, answered=reply.answered)


def _check_state(state: CaseState) -> None:
    if state.conclusion is None:
        problem = "has no outcome. Questions can be asked once it has"
    elif state.overview is None:
        problem = "has no evidence to answer from"
    elif len(state.questions) >= MAX_QUESTIONS:
        problem = f"has had its {MAX_QUESTIONS} questions"
    else:
        return
    raise CallerError(f"Case {state.id} {problem}.", reason=ERROR_REASON_WRONG_STATE)
