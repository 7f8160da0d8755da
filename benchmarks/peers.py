"""What a team would otherwise do: cluster sentence vectors, and offer a real message from each cluster."""

import time
from dataclasses import dataclass

import numpy as np
from bertopic import BERTopic
from sentence_transformers import SentenceTransformer
from sklearn.cluster import KMeans
from umap import UMAP

from dsec.arrays import Floats, Ints


@dataclass(frozen=True)
class Encoded:
    texts: list[str]
    train: Floats
    test: Floats
    seconds: float
    """For loading the model and encoding the training texts."""


def encode(train: list[str], test: list[str]) -> Encoded:
    start = time.perf_counter()
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    distinct, places = np.unique(train, return_inverse=True)
    vectors = model.encode(distinct.tolist())[places]
    seconds = time.perf_counter() - start
    return Encoded(train, vectors, model.encode(test), seconds)


def kmeans(data: Encoded, size: int, seed: int) -> tuple[list[str], Ints]:
    """The message nearest each centre, and each test turn's cluster."""
    model = KMeans(size, random_state=seed).fit(data.train)
    return [data.texts[row] for row in model.transform(data.train).argmin(0)], model.predict(data.test)


def bertopic(data: Encoded, size: int, seed: int) -> tuple[list[str], Ints]:
    """Each topic's first representative message. Test turns that it calls outliers go to the nearest topic."""
    # BERTopic's own UMAP settings, but seeded.
    reducer = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", low_memory=False, random_state=seed)
    model = BERTopic(umap_model=reducer, nr_topics=size + 1).fit(data.texts, data.train)
    topics = sorted(set(model.topics_) - {-1})[:size]
    found = np.array(model.transform([""] * len(data.test), data.test)[0])
    centres = np.array([data.train[np.array(model.topics_) == topic].mean(0) for topic in topics])
    nearest = np.array(topics)[(data.test @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T).argmax(1)]
    return [model.get_representative_docs(topic)[0] for topic in topics], np.where(
        np.isin(found, topics), found, nearest
    )
