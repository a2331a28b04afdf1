"""scikit-learn's nearest equivalents of the papers' Weka classifiers. None is tuned."""

from collections.abc import Sequence

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

Row = Sequence[float | str]


def tree() -> DecisionTreeClassifier:
    return DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=5, ccp_alpha=0.002, random_state=0
    )


def averaged_perceptron() -> SGDClassifier:
    return SGDClassifier(
        "perceptron", penalty=None, learning_rate="constant", eta0=1, average=True, random_state=0
    )


LEARNERS = {
    "Tree": tree,
    "Naive Bayes": MultinomialNB,
    "SVM": SVC,
    "Perceptron": averaged_perceptron,
}


def fit(learner: str, rows: Sequence[Row], labels: Sequence[bool]) -> Pipeline:
    """Texts are categories. Numbers are standardised, and for naive Bayes put in bins."""
    is_text = np.array([isinstance(cue, str) for cue in rows[0]])
    numbers = StandardScaler()
    if learner == "Naive Bayes":
        numbers = KBinsDiscretizer(20, strategy="uniform")
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), is_text), (numbers, ~is_text)
    )
    return make_pipeline(columns, LEARNERS[learner]()).fit(np.array(rows, object), labels)
