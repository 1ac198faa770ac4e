"""Files of each released format must open in every later release. Never regenerate them."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pyarrow.parquet as pq
import pytest
from studies import ROOT

import driftlab
from driftlab.fits.saving import archive
from driftlab.study.design.config import StudyConfig

STORED = Path(__file__).with_name("format1")
DRIFTS = json.loads((STORED / "drifts.json").read_text())
# What the release that wrote those files computed from them.
VALUES = json.loads(STORED.with_name("format1_values.json").read_text())


@pytest.mark.parametrize("name", DRIFTS)
def test_stored_fits_open_whole(name):
    fit = driftlab.load(STORED / f"{name}.npz")
    assert fit.drift([[0.3, -0.2][: fit.data.dimension]])[0, 0] == pytest.approx(
        DRIFTS[name], rel=1e-4
    )
    assert fit.to_dict()["n"] == 400
    if name.startswith("likelihood"):
        assert np.isfinite(fit.simulate(5, seed=0)).all()
        assert np.less(*fit.band(fit.states)).all()


@pytest.mark.parametrize("name", VALUES)
def test_stored_fits_give_the_numbers_of_their_release_even_if_saved_again(name, tmp_path):
    expected, x = VALUES[name], VALUES[name]["x"]
    migrated = driftlab.load(STORED / f"{name}.npz")
    migrated.save(tmp_path / "again.npz")
    for fit in (migrated, driftlab.load(tmp_path / "again.npz")):
        assert fit.info == expected["info"]
        # The kernel and the networks compute in single precision.
        np.testing.assert_allclose(fit.drift(x), expected["drift"], rtol=1e-5, atol=1e-6)
        assert fit.gives("band") == ("band" in expected)
        if "band" in expected:
            np.testing.assert_allclose(fit.band(x), expected["band"], rtol=1e-9)
            np.testing.assert_allclose(fit.diffusion(x), expected["diffusion"], rtol=1e-9)
            np.testing.assert_allclose(fit.noise_sd, expected["noise_sd"], rtol=1e-9)


@pytest.mark.parametrize("name", VALUES)
def test_stored_fits_plot(name):
    figure = driftlab.load(STORED / f"{name}.npz").plot()
    titles = {ax.get_title("left") for ax in figure.axes}
    plt.close(figure)
    assert {"Series", "Drift"} <= titles
    assert ("Observed and implied density" in titles) == name.startswith("likelihood")


def test_damaged_and_newer_fits_are_refused(tmp_path, monkeypatch):
    (tmp_path / "cut.npz").write_bytes((STORED / "spline.npz").read_bytes()[:900])
    np.savez(tmp_path / "pickled.npz", outline=np.array([{}]))
    for name in ("cut.npz", "pickled.npz"):
        with pytest.raises(driftlab.InputError, match="not a saved fit"):
            driftlab.load(tmp_path / name)
    monkeypatch.setattr(archive, "FORMAT_VERSION", 0)
    with pytest.raises(driftlab.InputError, match="needs a newer driftlab"):
        driftlab.load(STORED / "spline.npz")


def test_a_flipped_byte_is_refused_or_harmless(tmp_path):
    stored = (STORED / "spline.npz").read_bytes()
    whole, refused = driftlab.load(STORED / "spline.npz").to_dict(), 0
    # Headers and the directory lie at the two ends, and compressed arrays between them.
    for position in np.r_[0:80, 80 : len(stored) - 200 : 97, len(stored) - 200 : len(stored)]:
        damaged = bytearray(stored)
        damaged[position] ^= 0xFF
        (tmp_path / "fit.npz").write_bytes(damaged)
        try:
            assert driftlab.load(tmp_path / "fit.npz").to_dict() == whole
        except driftlab.InputError:
            refused += 1
    assert refused > 100


def test_every_table_of_a_study_is_stamped(study):
    study.run()
    stamps = [pq.read_schema(path).metadata for path in study.root.rglob("*.parquet")]
    assert [stamp[b"driftlab_format"] for stamp in stamps] == [b"1"] * 7


def test_the_published_schema_has_the_configs_keys():
    def keys(schema):
        return {
            name: list(part["properties"])
            for name, part in [*schema["$defs"].items(), ("", schema)]
        }

    published = json.loads((ROOT / "workflow/config.schema.json").read_text(encoding="utf-8"))
    assert keys(published) == keys(StudyConfig.model_json_schema())
