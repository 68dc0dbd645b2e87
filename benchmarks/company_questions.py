"""A seeded graph of a company, with model-written questions. It adds a domain of tables to the ranker's training."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from factpath.graph.graph import Graph
from factpath.io.graphs.files import read_graph
from factpath.questions.supervision import TrainingQuestion

FIRST_NAMES = "Alice Bashir Carmen Dmitri Elena Farid Greta Hiro Ines Jonas".split()
LAST_NAMES = "Moreno Tanaka Weber Okoye".split()
OFFICES = {"Sales": "Lisbon", "Research": "Oslo", "Finance": "Lisbon", "Legal": "Dublin"}
PROJECTS = {"Apollo": 900_000, "Borealis": 250_000, "Cascade": 400_000, "Dynamo": 120_000, "Ember": 610_000}
UNANSWERABLE_QUESTIONS = """
    What is the phone number of Alice Moreno?; Who is the wife of Hiro Weber?; Which employees were fired in 2015?
    Which projects failed?; What is the deadline of Apollo?; Who founded the Sales department?; Who is the CEO?
    Which customers use Apollo?; What is the revenue of Sales?; Which employees speak German?
    What is the median salary?
    Which employees work remotely?; What is the average salary in each department?; Who hired Greta Tanaka?
    Which interns work in Legal?; What is the bonus of Ines Weber?; Who reviewed Cascade?; Which projects are finished?
    What are the age and salary of Hiro Weber?; What percentage of employees know Python?; Is Alice Moreno married?
    Which employees used to work in Sales?; Who is the tallest employee?; Which suppliers are in Oslo?
    Which employees earn twice as much as Alice Moreno?; What is the profit of Apollo?; Where was Hiro Weber born?
    Alice Moreno的电话是多少？; 哪些员工已经离职？; Apollo的客户是谁？; Hiro Weber毕业于哪所大学？; Sales的收入是多少？
"""


def create_employees() -> pd.DataFrame:
    rng = random.Random(0)
    names = [f"{first} {last}" for last in LAST_NAMES for first in FIRST_NAMES]
    rows = [
        {
            "department": rng.choices(list(OFFICES), [4, 3, 2, 1])[0],
            "manager": names[(index - 1) // 4] if index else None,
            "projects": set(rng.sample(list(PROJECTS), rng.randrange(3))),
            "skills": set(rng.sample(["Python", "Accounting", "Negotiation", "Statistics"], rng.randint(1, 2))),
            "job_title": rng.choice(["engineer", "analyst", "lawyer"]),
            "salary": 40_000 + 1000 * salary_rank,
            "age": rng.randrange(22, 65),
            "hire_year": rng.randrange(2005, 2024),
        }
        for index, salary_rank in enumerate(rng.sample(range(80), len(names)))
    ]
    return pd.DataFrame(rows, names)


def create_graph(employees: pd.DataFrame) -> Graph:
    relations = {"department": "works_in", "manager": "reports_to", "projects": "works_on", "skills": "has_skill"}
    facts = [
        (name, relation, tail)
        for column, relation in relations.items()
        for name, tail in employees[column].explode().dropna().items()
    ]
    facts += [(department, "located_in", city) for department, city in OFFICES.items()]
    facts += [(project, "led_by", employees.index[3 * index]) for index, project in enumerate(PROJECTS)]
    node_tables = [
        employees.drop(columns=list(relations)).assign(type="employee"),
        pd.DataFrame({"budget": PROJECTS, "type": "project"}),
        pd.DataFrame({"type": dict.fromkeys(OFFICES, "department") | dict.fromkeys(OFFICES.values(), "city")}),
    ]
    with tempfile.TemporaryDirectory() as directory:
        pd.DataFrame(facts, columns=["head", "relation", "tail"]).to_csv(Path(directory, "facts.csv"), index=False)
        pd.concat([table.astype(str) for table in node_tables]).to_csv(Path(directory, "nodes.csv"), index_label="id")
        return read_graph(Path(directory, "facts.csv"), node_paths=[Path(directory, "nodes.csv")]).graph


def list_questions(employees: pd.DataFrame) -> Iterator[TrainingQuestion]:
    for questions, answer in (_compute_lookups(employees) | _compute_aggregates(employees)).items():
        if isinstance(answer, pd.Series):
            answer = set(answer.index[answer] if answer.dtype == bool else answer)
        answers = frozenset(map(str, answer if isinstance(answer, set) else [answer]))
        yield from (TrainingQuestion(question, answers) for question in questions.split("; "))
    for question in filter(None, map(str.strip, UNANSWERABLE_QUESTIONS.replace("\n", ";").split(";"))):
        yield TrainingQuestion(question, None)


def _contains(column: pd.Series, value: str) -> pd.Series:
    return column.map(lambda values: value in values).astype(bool)


def _compute_lookups(staff: pd.DataFrame) -> dict[str, Any]:
    hiro = staff.loc["Hiro Tanaka"]
    in_sales = staff["department"] == "Sales"
    on_apollo = _contains(staff["projects"], "Apollo")
    on_ember = _contains(staff["projects"], "Ember")
    knows_python = _contains(staff["skills"], "Python")
    return {
        "Who does Hiro Tanaka report to?; To whom does Hiro Tanaka report?; Hiro Tanaka向谁汇报？": hiro["manager"],
        "Who reports to Bashir Moreno?; List everyone reporting to Bashir Moreno.": staff["manager"] == "Bashir Moreno",
        "Which department does Hiro Tanaka work in?; What is Hiro Tanaka's department?": hiro["department"],
        "Hiro Tanaka在哪个部门工作？": hiro["department"],
        "In which city is the department of Hiro Tanaka?; Which city does Hiro Tanaka work in?": OFFICES[
            hiro["department"]
        ],
        "How old is Hiro Tanaka?; Tell me the age of Hiro Tanaka.; Hiro Tanaka的年龄是多少？": hiro["age"],
        "How much does Hiro Tanaka earn?; hiro tanaka salary; Hiro Tanaka的工资是多少？": hiro["salary"],
        "When was Hiro Tanaka hired?; In what year was Hiro Tanaka hired?": hiro["hire_year"],
        "What skills does Hiro Tanaka have?; Hiro Tanaka有哪些技能？": hiro["skills"],
        "What is the job of Hiro Tanaka?; What is Hiro Tanaka's job title?": hiro["job_title"],
        "Who leads Apollo?; Who is the leader of the Apollo project?; 谁领导Apollo项目？": "Alice Moreno",
        "Who works in Sales?; Show me the employees of the Sales department.; Sales部门有哪些员工？": in_sales,
        "Who works on both Apollo and Ember?": on_apollo & on_ember,
        "Which employees work on Apollo or Ember?; Who works on either Apollo or Ember?": on_apollo | on_ember,
        "Which employees work on Apollo but not on Ember?": on_apollo & ~on_ember,
        "Which employees work on neither Apollo nor Ember?": ~on_apollo & ~on_ember,
        "Who does not work in Sales?; Which employees are not in Sales?": ~in_sales,
        "Which employees have no project?; Which employees don't work on any project?": staff["projects"].map(len) == 0,
        "Which employees in Sales know Python?; Who in Sales has the skill Python?": in_sales & knows_python,
        "Which engineers work in Sales?; Find all engineers in Sales.": in_sales & (staff["job_title"] == "engineer"),
        "Who works in the same department as Hiro Tanaka?": set(staff.index[staff["department"] == hiro["department"]])
        - {"Hiro Tanaka"},
        "Which departments are located in Lisbon?; 哪些部门位于Lisbon？": {"Sales", "Finance"},
        "Does Hiro Tanaka report to Alice Moreno?; Does Alice Moreno report to Bashir Moreno?": "no",
        "Does Bashir Moreno report to Alice Moreno?; Is Research in Oslo?; Is there a department in Dublin?": "yes",
        "Is Apollo an employee?; Is the budget of Apollo below 100,000?; Is Hiro Tanaka older than 70?": "no",
    }


def _compute_aggregates(staff: pd.DataFrame) -> dict[str, Any]:
    salaries = staff["salary"]
    ages = staff["age"]
    in_sales = staff["department"] == "Sales"
    return {
        "How many employees are there?; What is the number of employees?; 一共有多少名员工？": len(staff),
        "How many people work in Sales?; How many employees does Sales have?; Sales有多少员工？": in_sales.sum(),
        "How many employees are older than 50?; Count the employees whose age is over 50.": (ages > 50).sum(),
        "How many different job titles are there?": staff["job_title"].nunique(),
        "Who has the highest salary?; Which employee earns the most?": salaries.idxmax(),
        "哪个员工的工资最高？; 谁的工资最高？": salaries.idxmax(),
        "What is the highest salary?; What is the maximum salary of all employees?": salaries.max(),
        "Who is the youngest employee in Sales?": in_sales & (ages == ages[in_sales].min()),
        "What is the salary of the oldest employee?": salaries[ages == ages.max()],
        "Which three employees have the highest salaries?; List the top 3 employees by salary.": set(
            salaries.nlargest(3).index
        ),
        "What is the average salary in Sales?; Sales的平均工资是多少？": salaries[in_sales].mean(),
        "What is the average age of the analysts?": ages[staff["job_title"] == "analyst"].mean(),
        "What is the total budget of all projects?; What is the sum of the project budgets?": sum(PROJECTS.values()),
        "Which project has the smallest budget?; 哪个项目的预算最少？": "Dynamo",
        "Who leads the project with the largest budget?": "Alice Moreno",
        "Which department has the most employees?; 哪个部门的员工最多？": staff["department"].mode()[0],
        "What is the most common job title?": staff["job_title"].mode(),
        "Which employees have a salary above 100,000?; Who has a salary of more than 100000?": salaries > 100_000,
        "哪些员工的工资超过10万？": salaries > 100_000,
        "Which employees have a higher salary than Hiro Tanaka?": salaries > salaries["Hiro Tanaka"],
        "Which employees are younger than Hiro Tanaka?; 哪些员工比Hiro Tanaka年轻？": ages < ages["Hiro Tanaka"],
        "Who was hired before 2010?; List employees hired before 2010.": staff["hire_year"] < 2010,
        "Which employees were hired between 2010 and 2015?": staff["hire_year"].between(2010, 2015),
        "Which employees work on at least two projects?; Who works on more than one project?": staff["projects"].map(
            len
        )
        > 1,
        "Which projects have a budget under 300,000?": {"Borealis", "Dynamo"},
    }
