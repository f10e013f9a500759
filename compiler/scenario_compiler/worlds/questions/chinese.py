"""Puts a planned question into Chinese, with the world's `zh` labels. Names and values stay as the pages write them."""

from __future__ import annotations

import re

from scenario_compiler.core.dice import Dice
from scenario_compiler.core.values import Date, Entity, Kind, Value
from scenario_compiler.worlds.english import field_words
from scenario_compiler.worlds.questions.facts import Facts, sort_of
from scenario_compiler.worlds.questions.plans import UNKNOWN, Condition, Contest, Opening, Selection, Step

NO_ANSWER = f"如果资料中没有答案，请回答 {UNKNOWN}。"

_ASKS = ["{wanted}是{what}？", "请问{wanted}是{what}？", "我想知道{wanted}是{what}。", "你能查到{wanted}是{what}吗？"]
_TOPICS = ["我想了解{}。", "我有一个关于{}的问题。", "这个问题与{}有关。"]
_RIDDLES = ["某{noun}的{clues}。", "已知某{noun}符合以下条件：{clues}。", "关于某{noun}，我只记得这些：{clues}。"]
_COUNTS = ["{}，总数是多少？", "请问{}一共有多少？", "我想知道{}的数量。"]
_TOTALS = ["所有{group}，{label}合计是多少{unit}？", "把所有{group}的{label}加起来，一共是多少{unit}？"]
_TABLES = [
    "请列出所有{group}，并给出各自的{columns}。",
    "我需要一张表，涵盖所有{group}，内容包括{columns}。",
    "请整理所有{group}的{columns}。",
]
_FORMS = {
    "date": ["只需给出日期，格式为 YYYY-MM-DD。", "请按 YYYY-MM-DD 的格式作答，不要附加其他内容。"],
    "number": ["只需回答数字。", "请只用阿拉伯数字作答，不带单位。"],
    "other": ["请照抄资料中的原文作答，不要翻译，也不要附加其他内容。", "只需给出答案本身，写法与资料原文一致。"],
}
_UNITS = {
    "US dollars": "美元", "euros": "欧元", "pounds sterling": "英镑", "credits": "信用点", "percent": "%",
    "kilograms": "千克", "tonnes": "吨", "millimetres": "毫米", "centimetres": "厘米", "inches": "英寸",
    "metres": "米", "grams": "克", "megapixels": "百万像素",
    "kilometres": "千米", "miles": "英里", "hectares": "公顷", "watts": "瓦", "kilowatts": "千瓦", "megawatts": "兆瓦",
    "litres": "升", "nanometres": "纳米", "milliseconds": "毫秒", "seconds": "秒",
    "minutes": "分钟", "hours": "小时", "days": "天", "months": "个月",
}  # fmt: skip
# For each test: its words for a date, and for anything else.
_TESTS = {
    "is": ("为{0}", "为{0}"),
    "includes": ("包括{0}", "包括{0}"),
    "above": ("晚于{0}", "大于{0}"),
    "below": ("早于{0}", "小于{0}"),
    "between": ("在{0}至{1}之间（含两端）", "在{0}至{1}之间（含两端）"),
}
_PERIODS = {"year": "在{0}年", "decade": "在{0}年代", "years": "在{0}年至{1}年之间（含两端）"}
_PADDING = re.compile(r"^ +| +$| +(?=[，。？；：、（） ])|(?<=[，。？；：、（）]) +")


class Chinese:
    no_answer = NO_ANSWER

    def __init__(self, dice: Dice, facts: Facts) -> None:
        self.dice = dice
        self.facts = facts

    def chain(self, opening: Opening, steps: tuple[Step, ...]) -> str:
        lead, subject = self._opening(opening)
        last = steps[-1]
        for step in steps:
            if step.on and len(steps) > 1:  # The date must not seem to hold for the earlier steps too.
                lead, subject = self.dice.choice(_TOPICS).format(subject), f"该{self._label(step.entity.kind)}"
            subject += f"的{self._label(step.entity.kind, step.field)}"
        when = f"截至{_shown(last.on)}，" if last.on else ""
        question = self.dice.choice(_ASKS[: 1 if when else None]).format(wanted=subject, what=self._what(last))
        return _tidy(lead + when + question + self._form(last.value))

    def count(self, group: Selection) -> str:
        return _tidy(self.dice.choice(_COUNTS).format(self._group(group)) + self._included(group) + self._form(0))

    def total(self, group: Selection, field: str) -> str:
        label, unit = self._label(group.kind, field), self._unit(group.kind, field)
        question = self.dice.choice(_TOTALS).format(group=self._group(group), label=label, unit=unit)
        return _tidy(question + self._included(group) + self._form(0))

    def table(self, group: Selection, columns: list[str]) -> str:
        units = [self._unit(group.kind, field) for field in columns]
        labels = [
            self._label(group.kind, it) + (unit and f"（{unit}）") for it, unit in zip(columns, units, strict=True)
        ]
        listed = "和".join(filter(None, ["、".join(labels[:-1]), labels[-1]]))
        request = self.dice.choice(_TABLES).format(group=self._group(group), columns=listed)
        form = f"请用 Markdown 表格作答，列名依次为 {' | '.join(['name', *columns])}。"
        sorts = {sort_of(self.facts.example(group.kind, field)) for field in columns}
        notes = [
            "名称和文字照抄资料原文",
            *["日期写成 YYYY-MM-DD"] * ("date" in sorts),
            *["数字不带单位"] * ("number" in sorts),
        ]
        return _tidy(f"{request}{form}{'，'.join(notes)}。")

    def _opening(self, opening: Opening) -> tuple[str, str]:
        """The sentence that comes before the question, and the words for its subject."""
        by, noun = opening.by, self._label(opening.subject.kind)
        if by is None:
            return "", self._name(opening.subject)
        if isinstance(by, Contest):
            return self.dice.choice(_TOPICS).format(self._contest(by)), f"该{noun}"
        if not by.is_vague:
            return self.dice.choice(_TOPICS).format(self._group(by)), f"该{noun}"
        clues = "；".join(self._clause(by.kind, condition) for condition in by.conditions)
        return self.dice.choice(_RIDDLES).format(noun=noun, clues=clues), f"该{noun}"

    def _contest(self, contest: Contest) -> str:
        kind = contest.rivals[0].kind
        rivals = f"所有{self._group(contest.among)}" if contest.among else "和".join(map(self._name, contest.rivals))
        extreme = ("早晚" if isinstance(contest.rivals[0].field(contest.field), Date) else "小大")[contest.highest]
        return f"{rivals}中{self._label(kind, contest.field)}{'最' if contest.among else '较'}{extreme}的那一个"

    def _group(self, group: Selection) -> str:
        clauses = "、且".join(self._clause(group.kind, condition) for condition in group.conditions)
        return f"{clauses}的{self._label(group.kind)}" if clauses else self._label(group.kind)

    def _clause(self, kind: Kind, condition: Condition) -> str:
        label = self._label(kind, condition.field)
        if condition.inner:
            other = condition.value.kind
            return f"{label}是某个{self._clause(other, condition.inner)}的{self._label(other)}"
        if condition.test in _PERIODS:
            return label + _PERIODS[condition.test].format(condition.value, condition.upper)
        if condition.via:
            path = "".join(f"的{self._label(step.entity.kind, step.field)}" for step in condition.via)
            values = [self._name(condition.via[0].entity) + path]
            if condition.test == "is" and condition.via[-1].field != condition.field:
                return f"以{values[0]}为{label}"
            if condition.test == "is":
                return f"{label}与{values[0]}相同"
        elif isinstance(condition.value, Entity):
            values = [self._name(condition.value)]
        else:
            values = [_shown(value) + self._unit(kind, condition.field) for value in (condition.value, condition.upper)]
        return label + _TESTS[condition.test][not isinstance(condition.value, Date)].format(*values)

    def _included(self, group: Selection) -> str:
        return "".join(f"{self._name(entity)}也计算在内。" for entity in group.via[:1] if entity in group.members)

    def _what(self, step: Step) -> str:
        if self.facts.is_person(step.value):
            return "谁"
        unit = self._unit(step.entity.kind, step.field)
        other = f"哪个{self._label(step.value.kind)}" if isinstance(step.value, Entity) else "什么"
        return {"date": "哪一天", "number": f"多少{unit}"}.get(sort_of(step.value), other)

    def _form(self, answer: Value) -> str:
        return self.dice.choice(_FORMS.get(sort_of(answer), _FORMS["other"]))

    def _name(self, entity: Entity) -> str:
        return f"{self._label(entity.kind) if self.facts.is_ambiguous(entity) else ''} {entity.name} "

    def _unit(self, kind: Kind, field: str) -> str:
        unit = field_words(field, sort_of(self.facts.example(kind, field))).unit
        return _UNITS.get(unit, unit)

    def _label(self, kind: Kind, field: str = "") -> str:
        """Without a unit that the question adds anyway."""
        label = self.facts.label("zh", kind, field)
        return label.removesuffix(f"（{self._unit(kind, field)}）") if field else label


def _shown(value: Value) -> str:
    if isinstance(value, Date):
        return f"{value.calendar.year}年{value.calendar.month}月{value.calendar.day}日"
    return f" {value} " if isinstance(value, str) else str(value)


def _tidy(text: str) -> str:
    return _PADDING.sub("", text)
