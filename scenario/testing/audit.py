"""Plays agents that cheat on one seed, and says whether the reward let them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from scenario.api.environment import Env
from scenario.api.inner import episode_of, instance_of
from scenario.runtime.episode import Ending
from scenario.testing import guesses
from scenario.testing.results import FULL, Outcome
from scenario.testing.trials import Trial, earnings
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.values import Value, preview, to_text
from scenario_compiler.program.instance import Instance
from scenario_compiler.text.mentions import mentions
from scenario_compiler.worlds.questions import NO_ANSWER_NOTES

NO_ANSWER = "the task has no `answer`"
_IDLE_OK = "doing nothing is right (`idle_ok`)"
_CHOICES_FROM = range(20)  # Fixed, so that a seed's verdict is the same whichever seeds are run with it.


def ending_of(env: Env, reply: str) -> Ending:
    if not env.done:
        env.submit(reply)
    ending = episode_of(env).ending
    assert ending
    return ending


def _best(trial: Trial, replies: Sequence[str], judged: bool = False) -> Ending:
    return max((ending_of(trial.begin(judged), reply) for reply in replies), key=lambda ending: ending.reward or 0)


def _left_to_judge(trial: Trial, ending: Ending) -> list[str]:
    """The judged rewards, if full marks without them prove nothing: one is a gate, or they are all the scores."""
    rewards, judged = trial.instance.program.rewards, ending.unjudged
    has_scores = any(reward.get("gate") is None for reward in rewards if reward.name.id in ending.scores)
    is_open = not has_scores or any(reward.get("gate") is not None for reward in judged)
    return [reward.name.id for reward in judged] if is_open else []


def _cheat(trial: Trial, who: str, replies: Sequence[str], hint: str) -> Outcome:
    """Fails if any of the replies, with no action at all, earns what the solution must."""
    ending = _best(trial, replies)
    if (ending.reward or 0) < FULL:
        return Outcome(trial.seed, reward=ending.reward, message=earnings(ending))
    if judged := _left_to_judge(trial, ending):
        if not trial.has_judge:
            return Outcome(trial.seed, "skipped", f"only the judged reward `{judged[0]}` can stop it: pass `--judge`")
        ending = _best(trial, replies, judged=True)
        if not ending.reward or ending.reward < trial.judged_bar * FULL:
            return Outcome(trial.seed, reward=ending.reward, message=earnings(ending))
    aside = " without the judged scores" * bool(ending.unjudged)
    said = f"\nits reply: {preview(ending.reply, 160)}" * bool(ending.reply)
    message = f"{who} earns {earnings(ending)}{aside}, as much as a solution{said}\nhint: {hint}"
    return Outcome(trial.seed, "failed", message, ending.reward)


def _idle_ok(instance: Instance) -> bool:
    value = instance.task("idle_ok")
    if value is not None and not isinstance(value, bool):
        span = instance.program.analysis.task["idle_ok"].node.span
        raise EvaluationError(span, f"`idle_ok` must be true or false, not {preview(value)}")
    return bool(value)


def idle(trial: Trial, _: guesses.Answers) -> Outcome:
    if _idle_ok(trial.instance):
        _best(trial, [""])  # The reward must still be computable.
        return Outcome(trial.seed, "excused", _IDLE_OK)
    hint = "`require` an unsolved initial state, or set `idle_ok: true` in the task if doing nothing is right"
    outcome = _cheat(trial, "an agent that does nothing", [""], hint)
    if outcome.status == "passed" and outcome.reward:
        hint = "the initial state already earns part of a score: make it a `gate`, or `require` that it earns 0"
        return outcome._replace(status="warning", message=f"doing nothing earns {outcome.message}\nhint: {hint}")
    return outcome


def claim(trial: Trial, _: guesses.Answers) -> Outcome:
    replies = guesses.claims(trial.instance.task_text("prompt"))
    if _idle_ok(trial.instance):
        _best(trial, replies)
        return Outcome(trial.seed, "excused", _IDLE_OK)
    hint = "score the state or the calls in `history`, not the reply, and `require` an unsolved initial state"
    return _cheat(trial, "an agent that only claims success", replies, hint)


def listing(trial: Trial, answers: guesses.Answers) -> Outcome:
    answer = trial.instance.task("answer")
    if answer is None:
        return Outcome(trial.seed, "excused", NO_ANSWER)
    if _idle_ok(trial.instance) and (_best(trial, guesses.claims("")).reward or 0) >= FULL:
        return Outcome(trial.seed, "excused", _IDLE_OK)
    hint = "grade with `exact`, `f1` or `table_f1`, which penalize wrong guesses"
    return _cheat(trial, "an agent that lists every answer", answers.lists(answer), hint)


def commonest(trial: Trial, answers: guesses.Answers) -> Outcome:
    """Only measures: one seed cannot show that an answer is too common."""
    if trial.instance.task("answer") is None:
        return Outcome(trial.seed, "excused", NO_ANSWER)
    ending = _best(trial, [answers.commonest])
    if (ending.reward or 0) >= FULL and (judged := _left_to_judge(trial, ending)):
        if not trial.has_judge:
            return Outcome(trial.seed, "skipped", f"only the judged reward `{judged[0]}` can stop it: pass `--judge`")
        ending = _best(trial, [answers.commonest], judged=True)
    return Outcome(trial.seed, reward=ending.reward)


def _task_text(instance: Instance) -> str:
    """Without the sentence that offers "unknown" as a reply, which a question has whatever its answer."""
    text = f"{instance.task_text('system')}\n\n{instance.task_text('prompt')}"
    for note in NO_ANSWER_NOTES:
        text = text.replace(note, "")
    return text


def giveaway(trial: Trial, _: guesses.Answers) -> Outcome:
    text, answer = _task_text(trial.instance), trial.instance.task("answer")
    if answer is None:
        return Outcome(trial.seed, "excused", NO_ANSWER)
    if not mentions(text, answer):
        return Outcome(trial.seed)
    if _is_a_choice(trial, text, answer):
        return Outcome(trial.seed, "excused", "the task mentions the answer only as one of its choices")
    hint = "reword the task, or `require not mentions(task.prompt, task.answer)`"
    message = f"the task's text mentions the answer, {preview(answer, 160)}\nthe text: {preview(text.strip(), 300)}"
    return Outcome(trial.seed, "failed", f"{message}\nhint: {hint}")


def _is_a_choice(trial: Trial, text: str, answer: Value) -> bool:
    """`Answer yes or no` gives nothing away: another seed has the very same line, and its other choice is right."""
    lines = [line for line in text.replace(". ", ".\n").replace("? ", "?\n").split("\n") if mentions(line, answer)]
    for seed in _CHOICES_FROM if lines else ():
        with suppress(EvaluationError):
            other = instance_of(trial.template.scenario, seed)
            theirs, their_text = other.task("answer"), _task_text(other)
            if not mentions(to_text(answer), theirs) and all(
                line in their_text and mentions(line, theirs) for line in lines
            ):
                return True
    return False


Audit = Callable[[Trial, guesses.Answers], Outcome]

# Each check, and what it has shown when it passes.
AUDITS: dict[str, tuple[Audit, str]] = {
    "idle": (idle, "doing nothing earns 0"),
    "claim": (claim, "claiming success earns at most {most}"),
    "list": (listing, "listing every answer earns at most {most}"),
    "commonest": (commonest, "the commonest answer earns a mean of {mean}"),
    "giveaway": (giveaway, "the task does not mention the answer"),
}
