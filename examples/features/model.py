"""Which measurements should a naive Bayes classifier use to diagnose breast cancer?

Naive Bayes counts correlated measurements twice, so it is overconfident on all thirty, and the
worth of one measurement depends on which others are in. The data is Breast Cancer Wisconsin
(Diagnostic), by Wolberg, Street and Mangasarian, as scikit-learn ships it.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import accuracy_score, log_loss
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

data = load_breast_cancer()
NAMES = data.feature_names.tolist()
X, X_unseen, y, y_unseen = train_test_split(
    data.data, data.target, test_size=0.4, stratify=data.target, random_state=0
)
scaler = StandardScaler().fit(X)
X, X_unseen = scaler.transform(X), scaler.transform(X_unseen)

# Naive Bayes adds up one log-odds term per measurement, so each fold is fitted once, here.
prior, evidence = np.log(y.mean() / (1 - y.mean())), np.empty_like(X)
for fit, held in StratifiedKFold(5).split(X, y):
    bayes = GaussianNB().fit(X[fit], y[fit])
    fits = (X[held, None] - bayes.theta_) ** 2 / bayes.var_ + np.log(bayes.var_)
    evidence[held] = (fits[:, 0] - fits[:, 1]) / 2


def cross_validated_loss(use):
    """The log loss of the measurements marked 1 in ``use``."""
    log_odds = prior + evidence @ [use[name] for name in NAMES]
    return np.logaddexp(0, np.where(y, -log_odds, log_odds)).mean()


def on_unseen_rows(result):
    """Compare the chosen measurements with all of them, on rows that the search never saw."""
    chosen = [i for i, name in enumerate(NAMES) if result.x[name]]
    lines = [f"Chosen: {', '.join(NAMES[i] for i in chosen)}"]
    lines.append(f"On {len(y_unseen)} rows that the search never saw:")
    for label, columns in (("all", range(len(NAMES))), ("the chosen", chosen)):
        benign = GaussianNB().fit(X[:, columns], y).predict_proba(X_unseen[:, columns])[:, 1]
        lines.append(
            f"  {f'{label} {len(columns)}':<14} log loss {log_loss(y_unseen, benign):.3f}"
            f"   accuracy {accuracy_score(y_unseen, benign > 0.5):.1%}"
        )
    return "\n".join(lines)
