"""Two small simulators to try the method on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Floats

CROP_INPUTS = {"sowing_day": (0, 30), "soil_mm": (80, 200), "irrigation_mm": (0, 150)}
_DAYS = 150
_SEASON = 120


def toy() -> Floats:
    """Roux, Loisel and Buis's toy, in which the last 25 of 100 samples react to z = ±1."""
    sample = np.arange(1, 101)[:, None]
    reaction = np.select([sample <= 75, sample <= 87], [0, 0.25], -0.25)
    return 1 + 0.005 * sample + reaction * np.array([-1, 1])


def weather_years(count: int = 40, seed: int = 0) -> dict[int, pd.DataFrame]:
    """Invented growing seasons by year: each day's `rain` in mm and highest temperature in °C."""
    random = np.random.default_rng(seed)
    days = np.arange(_DAYS)
    years = {}
    for year in range(2001, 2001 + count):
        wetness = random.lognormal(0, 0.5, 3).repeat(_DAYS // 3)
        rain = (random.random(_DAYS) < 0.3) * random.exponential(8 * wetness)
        heat = (
            20
            + 9 * np.sin(np.pi * days / _DAYS)
            + random.normal(0, 1.5)
            + random.normal(0, 2.5, _DAYS)
        )
        years[year] = pd.DataFrame({"rain": rain, "temperature": heat})
    return years


def describe_weather(years: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
    """A row of descriptors for each year."""
    rows = {}
    for year, weather in years.items():
        early, middle, late = weather["rain"].to_numpy().reshape(3, -1).sum(axis=1)
        rows[year] = {
            "rain_season": early + middle + late,
            "rain_early": early,
            "rain_middle": middle,
            "rain_late": late,
            "hot_days": (weather["temperature"] > 32).sum(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").round().rename_axis("year")


def crop_yield(weather: pd.DataFrame, z: Mapping[str, float]) -> float:
    """The yield in t/ha of an invented crop, which draws on one bucket of soil water.

    `z` has the keys of `CROP_INPUTS`. Drought and heat cost most at flowering, in mid-season.
    """
    season = weather.to_numpy()[int(z["sowing_day"]) :][:_SEASON].tolist()
    capacity, reserve = z["soil_mm"], z["irrigation_mm"]
    water, harm = 0.7 * capacity, 0.0
    for day, (rain, temperature) in enumerate(season):
        irrigation = min(reserve, 10.0) if water < 0.4 * capacity else 0.0
        reserve -= irrigation
        water = min(water + rain + irrigation, capacity)
        supply = min(1.0, 2 * water / capacity)
        water -= supply * 0.2 * temperature * min(1.0, 0.3 + day / 60)
        sensitivity = 0.03 if 45 <= day < 80 else 0.006
        harm += sensitivity * (1 - supply + 0.15 * max(0.0, temperature - 32))
    return float(12 * np.exp(-harm))
