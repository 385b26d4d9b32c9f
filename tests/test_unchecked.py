from pathlib import Path

import pytest

import firedata
from painting import (
    FIRE,
    FIRE_ROW,
    boxes_of,
    encoded,
    fire_alone,
    kinds_of,
    picture,
    relabelled,
    scattered,
    tree,
    voc,
)


@pytest.fixture
def sources():
    both = {"a.jpg": None, "a.txt": f"{FIRE_ROW}\n1 0.8 0.5 0.2 0.2", "classes.txt": "fire\nsmoke"}
    fire = {"b.jpg": encoded(picture(seed=1)), "b.xml": voc(FIRE, image="b.jpg")}
    return tree(both, "both"), tree(fire, "fire")


@pytest.mark.parametrize("to", ["yolo", "darknet", "voc", "coco"])
def test_no_trainer_gets_an_unchecked_image_by_default(cli, sources, to):
    message = cli("convert", *sources, "-o", "out", "--to", to, code=1)
    assert "fire: 1 image never checked for smoke" in message
    assert all(way in message for way in ("suggest", "--unchecked skip", "--unchecked negative"))
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "images", "kind"),
    [
        ({"unchecked": "skip"}, 1, "unchecked"),
        ({"unchecked": "negative"}, 2, "assumed-free"),
        ({"only": "fire"}, 2, "dropped-class"),
    ],
)
def test_each_way_on_works_and_is_counted(sources, options, images, kind):
    data = firedata.convert(sources, "out", **options)
    assert len(data) == images
    assert kind in kinds_of(data)
    assert len(firedata.convert("out", "again")) == images


def test_a_labelling_tool_may_have_them_and_they_stay_unchecked(sources):
    firedata.convert(sources, "out", "labelme")
    with pytest.raises(firedata.FiredataError, match="never checked for smoke"):
        firedata.convert("out", "again")


def test_a_recipe_stops_before_it_records_a_version(sources):
    Path("r.yaml").write_text("read: {source: [both, fire]}\nsteps: []\n")
    with pytest.raises(firedata.FiredataError, match="never checked for smoke"):
        firedata.run("r.yaml", "out")
    assert not firedata.log()


def test_audit_calls_it_unfit_and_says_that_it_has_not_seen_the_content(cli, sources):
    found = cli("audit", *sources, "--json")
    assert (found["verdict"], found["content_checked"]) == ("not fit", False)
    assert "check-labels" in cli("audit", sources[0])


def test_a_recipes_own_choice_holds_on_the_command_line(cli, sources):
    Path("r.yaml").write_text("read: {source: [both, fire], unchecked: skip}\nsteps: []\n")
    assert cli("run", "r.yaml", "--json")["images"] == 1


def test_skipping_leaves_a_test_set_whole():
    data = relabelled(
        fire_alone(scattered(4), ["painted0", "painted2"]), {"painted2": {"split": "test"}}
    )
    firedata.write(data, "data", "labelme")
    assert list(boxes_of(firedata.read("data", unchecked="skip"))) == [
        "painted1",
        "painted2",
        "painted3",
    ]


def test_cleaning_goes_on_in_a_form_that_no_trainer_takes(cli, sources):
    assert "no data.yaml" in cli("dedupe", *sources, "-o", "out")
    assert not Path("out/data.yaml").exists()
    assert "never checked for smoke" in cli("convert", "out", "-o", "again", code=1)
