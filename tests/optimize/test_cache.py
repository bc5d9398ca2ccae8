import numpy as np

from fenbu import Integer, Space, limits
from fenbu.optimize.cache import Cache


def test_values_come_back_right_and_known_points_are_free_even_as_it_refills(rng, monkeypatch):
    monkeypatch.setattr(limits, "CACHED_POINTS", 300)
    space = Space(Integer(0, 29, size=2))

    def value(points):
        return points @ [100.0, 1.0]

    def search():
        for _ in range(60):
            points = space.sample(25, rng)
            assert ((yield points) == value(points)).all()
            assert ((yield points[::-1]) == value(points)[::-1]).all()

    cache, paid, values = Cache(space), 0, None
    stream = cache.filter(search())
    for _ in range(120):
        points = stream.send(values)
        paid, values = paid + len(points), value(points)
        assert len(np.unique(points, axis=0)) == len(points)
        assert cache.size <= 300
    assert 900 < paid < 1500
