"""End-to-end tests of the app's main workflows, in Chromium and in Firefox."""

import os
import re

import pytest

import fstphon
from tests.app.drivers import (
    HARMONY_CONSTRAINT,
    HARMONY_GRAMMAR_PATH,
    HARMONY_RATINGS_PATH,
    LONG_RUN_SETTINGS,
    BrowserUser,
    serve_app,
    wait_until,
)
from tests.support.paths import GRAMMARS_DIRECTORY, HARMONY_FILES

pytestmark = pytest.mark.slow
needs_sigint = pytest.mark.skipif(os.name == "nt", reason="cannot send Ctrl-C")

SEGMENTS_COLUMN = ".word-preview td:nth-child(3)"
COUNTS_COLUMN = ".word-preview td:nth-child(4)"


def test_learning_an_example_and_comparing_it_with_an_edited_constraint_list(user):
    # Learn a grammar. A double click must start only one run.
    user.assert_fits_viewports("home-empty")
    user.click_and_navigate("Made-up vowel harmony")
    user.assert_fits_viewports("words")
    user.tab.evaluate("[1, 2].map(() => document.querySelector('.primary').click())")
    user.wait_for_grammar()
    grammar = user.get_current_resource()
    assert [resource.id for resource in user.workspace.list_resources("grammar")] == [grammar.id]

    # The name and the typed word survive a reload.
    user.fill_field("name", "Learned /a/")
    user.tab.fill(".scorer textarea", "bame")
    user.tab.reload()
    user.wait_for_grammar()
    user.assert_fits_viewports("grammar")
    assert user.get_field_value("name") == "Learned /a/"
    user.wait_for_page("document.querySelector('.card h3').textContent === 'b a . m e'")

    expected_constraints = fstphon.learn(*HARMONY_FILES, quiet=True).constraints
    expected_labels = [constraint.label for constraint in expected_constraints]
    assert fstphon.load(grammar.path).constraints == expected_constraints
    assert user.get_texts(".constraints td.constraint") == expected_labels

    # By default, 20 nonce words are drawn, and the training words are excluded.
    user.click_and_navigate("Make nonce words")
    nonce_words = user.get_texts("[data-table] td:first-child")
    training_words = HARMONY_FILES[0].read_text("utf-8").splitlines()
    assert len(set(nonce_words) - set(training_words)) == 20
    assert "neighbours" in user.get_texts("[data-table] th")

    # Edit the constraints. An incomplete line does not hide the others.
    user.open_page(grammar.id)
    user.click_and_navigate("Edit its constraints")
    assert user.get_texts(".preview-card h3") == expected_labels
    user.fill_field("text", f"{HARMONY_CONSTRAINT}\n*[+nasal]#\n*[+nasl")
    user.assert_fits_viewports("theory")
    assert user.get_texts(".preview-card h3") == [HARMONY_CONSTRAINT, "*[+nasal]#"]
    assert user.get_texts(".members")[1] == "{m n} #"
    assert "line 3" in user.get_texts(".field-error")[0]

    # Fit their weights.
    user.fill_field("text", f"{HARMONY_CONSTRAINT}\n*[+nasal]#")
    assert not user.get_texts(".field-error")
    user.click_and_navigate("Fit the weights")
    user.wait_for_grammar()
    assert user.get_texts(".constraints td.constraint") == [HARMONY_CONSTRAINT, "*[+nasal]#"]

    # Compare the two grammars. Messages show a name's slashes as U+2215.
    user.click_and_navigate("Compare")
    assert user.get_field_value("other") == grammar.id
    user.assert_fits_viewports("compare")
    assert "Learned ∕a∕ fits better than" in user.get_texts(".answer")[1]
    user.open_page()
    user.assert_fits_viewports("home")


def test_correcting_a_word_list_its_chart_and_its_settings_loses_no_edit(user):
    # An invalid word prevents learning until it is corrected.
    user.drop_file("शब्द.csv", "word,n\npata,3\nbata,2\nta$a,1\n")
    user.assert_fits_viewports("word-error")
    assert user.get_field_value("name") == "शब्द"
    assert user.get_texts(".field-error")[0].startswith("शब्द, line 4")
    user.click_control("Learn")
    assert user.get_current_resource().kind == "words"
    user.fill_field("text", "word,n,m\npata,3,1\nbata,2,1\ntapa,1,5\n")
    user.select_option("count_column", "m")
    assert user.get_texts(SEGMENTS_COLUMN) == ["p a t a", "b a t a", "t a p a"]
    assert user.get_texts(COUNTS_COLUMN) == ["1", "1", "5"]

    # Add a feature that is + for the second segment, b, and give it a duplicate name.
    user.click_and_navigate("Edit this chart")
    user.tab.click(".chart tr:nth-child(3) td:last-child button")
    user.tab.fill(".chart tr:first-child th:last-child input", "v")
    new_feature_input = ".chart tr:first-child th:nth-last-child(2) input"  # A blank column now follows it.
    user.tab.fill(new_feature_input, "voice")
    user.wait_for_page()
    assert "voice" in user.get_texts("[data-field=features] .field-error")[0]
    user.assert_fits_viewports("chart-error")

    # The invalid chart survives leaving the page and going back.
    with user.expect_navigation():
        user.tab.click(".navigation a")
    with user.expect_navigation():
        user.tab.go_back()
    assert "voice" in user.get_texts("[data-field=features] .field-error")[0]
    user.tab.fill(new_feature_input, "custom")

    # An invalid setting survives a reload, and its collapsed group opens.
    user.click_control("Settings for learning")
    user.click_control("How much to learn")
    user.fill_field("max_constraints", "1.5")
    user.tab.reload()
    user.wait_for_page()
    actual_errors = user.get_texts("[data-field=max_constraints] .field-error")
    assert actual_errors == ["“Most constraints” must be a whole number."]
    user.assert_fits_viewports("settings")
    user.fill_field("max_constraints", "1")

    user.fill_field("stability", "-1")
    assert user.get_texts("[data-slot=status]") == ["Not ready yet."]
    assert user.get_texts(".field-error") == ["“Resamples for stability” must be at least 0; got -1"]
    user.fill_field("stability", "2")
    user.click_and_navigate("Learn")
    user.wait_for_grammar()

    grammar = fstphon.load(user.get_current_resource().path)
    assert grammar.chart.decode_mask(grammar.chart.feature_value_masks["+custom"]) == ["b"]
    assert grammar.chart.is_generated
    assert grammar.lengths == {4: 1 + 1 + 5}  # These are the counts in column m.


def test_scoring_sampling_and_evaluating_with_an_uploaded_grammar(user):
    user.upload_file("grammar", HARMONY_GRAMMAR_PATH)
    grammar = user.get_current_resource()

    # Score typed words.
    user.click_and_navigate("Score words")
    user.fill_field("typed", "pipe\nb a m o, bame\nbaθ")
    user.assert_fits_viewports("score")
    expected_scores = fstphon.score(HARMONY_GRAMMAR_PATH, ["p i p e", "b a m o", "b a m e"])["log_prob"]
    assert user.get_texts("[data-score=log_prob]") == [f"{score:.2f}" for score in expected_scores]
    assert user.get_texts(".verdict") == ["Well formed", "Well formed", "Ill formed"]
    assert HARMONY_CONSTRAINT in user.get_texts(".reasons")[-1]
    assert "θ" in user.get_texts(".preview-card .error")[0]

    # The keypad inserts a segment.
    user.fill_field("typed", "ba")
    user.click_control("m")
    assert user.get_field_value("typed") == "bam"

    # A click on a row of a scored list types its word, which is the second in the file.
    user.upload_file("words", HARMONY_RATINGS_PATH)
    user.tab.click("[data-table=scores] tbody tr:nth-child(2) td")
    user.wait_for_page("document.querySelectorAll('.preview-card').length === 2")
    assert user.get_field_value("typed") == "s i b i n l i\nbam"
    user.assert_fits_viewports("score-list")

    # Sample matched pairs.
    user.open_page(grammar.id)
    user.click_and_navigate("Make nonce words")
    user.fill_field("pairs", HARMONY_CONSTRAINT)
    user.assert_fits_viewports("pairs")
    expected_pairs = fstphon.sample(HARMONY_GRAMMAR_PATH, pairs=HARMONY_CONSTRAINT, unique=True)
    assert user.get_texts("[data-table] td:first-child") == list(expected_pairs["word"])

    # Evaluate against ratings.
    user.open_page(grammar.id)
    user.click_and_navigate("Relate to ratings")
    assert user.get_current_resource().word_list.name == HARMONY_RATINGS_PATH.stem
    user.wait_for_page("document.querySelector('.plot').naturalWidth")
    user.assert_fits_viewports("ratings")
    (model,) = fstphon.evaluate(HARMONY_GRAMMAR_PATH, words=HARMONY_RATINGS_PATH, rating="rating")["models"]
    assert f"{model['spearman']:.3f}" in user.get_texts("[data-table=models] td")


def test_keys_repairs_and_rows_type_words_that_the_page_can_read(user, write):
    user.upload_file("grammar", GRAMMARS_DIRECTORY / "english_words.json")
    user.click_and_navigate("Score words")
    for key in ("B", "N", "IH1", "K"):
        user.click_control(key)
    assert user.get_field_value("typed") == "B N IH1 K"
    assert user.get_texts(".verdict") == ["Ill formed"]
    assert "B N" in user.get_texts("mark")

    (repair,) = user.get_texts(".repair button")
    user.click_control(repair)
    assert user.get_texts(".verdict, .best") == ["Well formed", "Best of these", "Ill formed"]
    assert user.get_texts(".comparison p")[0].startswith(f"{repair} beats B N IH1 K by")
    user.assert_fits_viewports("score-english")

    # Sorting moves the rows, and each must keep its word.
    user.upload_file("words", write("list.txt", "S T R IH1 K\nF L AE1 P\n"))
    user.tab.click("[data-table=scores] th button")
    user.tab.click("[data-table=scores] tbody td")
    user.wait_for_page()
    assert user.get_field_value("typed").splitlines()[0] == "F L AE1 P"


def test_a_pdf_is_replaced_and_a_distant_line_is_corrected_in_place(user, write):
    user.upload_file("words", write("lexicon.pdf", b"%PDF-1.7\n\xff"))
    word_list = user.get_current_resource()
    word_list.set_field("max_constraints", "3")
    assert "a PDF" in user.get_texts(".field-error")[0]
    user.assert_fits_viewports("pdf")

    lines = ["p a t a k a\t1"] * 40_000  # This is too long for a text area.
    lines[9000] = "p a $ a\t1"
    user.upload_file("file", write("lexicon.txt", "\n".join(lines)))
    assert user.get_current_resource().id == word_list.id
    assert user.get_field_value("max_constraints") == "3"
    assert user.get_texts(".field-error + .line-editor [data-line-number]") == ["Line 9,001"]
    assert user.tab.evaluate("document.querySelector('.line-editor input').value") == "p a $ a"
    user.assert_fits_viewports("line-error")

    user.tab.fill(".line-editor input", "p a m a")
    user.click_and_navigate("Save the correction")
    assert user.get_texts("[data-slot=status]") == ["Ready, with 5 segments."]

    user.click_control("Edit the words")
    user.tab.fill(".line-finder input", "m a")
    user.click_control("Find")
    wait_until(lambda: user.get_texts("[data-line-number]") == ["Line 9,001"])
    user.assert_fits_viewports("line-finder")


def test_a_slow_preview_shows_its_activity_and_elapsed_time(user):
    user.click_and_navigate("English words")
    word_list = user.get_current_resource()
    theory = user.workspace.add_resource("constraints", "Theory", {"corpus": word_list.id}, b"*[+nasal]#")
    user.open_page(user.workspace.add_resource("sample", "Nonce words", {}).id)

    user.tab.select_option("[name$='.grammar']", theory.id)
    user.wait_for_activity()
    assert re.fullmatch(r"[A-Z].+… \d+ s", user.get_texts("#activity")[0])


def stop_after_step(user, step_number):
    """Stop the run once it logs this step, assert that no logged step is lost, and return the saved steps."""
    user.wait_for_page(f"document.querySelector('.log').textContent.includes(' {step_number}  *')")
    user.assert_fits_viewports("running")
    logged_labels = re.findall(r"\d  (\*.*?)  gain", user.get_texts(".log")[0])
    assert logged_labels
    wait_until(lambda: "segments so far" in user.get_texts("[data-slot=summary]")[0])

    user.tab.click("//button[starts-with(., 'Stop')]")
    user.wait_for_grammar()
    history = fstphon.load(user.get_current_resource().path).history
    saved_labels = [step.constraint.label for step in history]
    assert saved_labels[: len(logged_labels)] == logged_labels
    return saved_labels


def test_a_stopped_run_keeps_its_constraints_and_can_be_resumed(user):
    user.click_and_navigate("English words")
    word_list = user.get_current_resource()
    for name, value in LONG_RUN_SETTINGS.items():
        word_list.set_field(name, value)

    # The settings were changed on disk, so the page reloads instead of starting a run.
    user.click_and_navigate("Learn")
    assert user.get_field_value("max_constraints") == "2000"

    user.click_and_navigate("Learn")
    first_labels = stop_after_step(user, 2)
    user.assert_fits_viewports("stopped")
    assert user.get_texts(".report .card")
    assert "--" not in user.tab.evaluate("document.querySelector('.log').textContent")

    user.click_and_navigate("Go on learning")
    second_labels = stop_after_step(user, len(first_labels) + 1)
    assert len(second_labels) > len(first_labels)
    assert second_labels[: len(first_labels)] == first_labels


@needs_sigint
def test_an_edit_made_while_the_server_is_down_is_saved_when_it_restarts(tab, tmp_path):
    with serve_app(tmp_path) as url:
        user = BrowserUser(tab, url, tmp_path)
        user.click_and_navigate("type or paste words")

    tab.fill("textarea[name$='.text']", "pata\nbata")
    wait_until(lambda: "not running" in "".join(user.get_texts("#error-banner")))

    with serve_app(tmp_path):
        user.wait_for_element(".word-preview")
        assert user.get_texts(SEGMENTS_COLUMN) == ["p a t a", "b a t a"]
        assert not user.get_texts("#error-banner")


@needs_sigint
def test_an_unsaved_edit_survives_closing_both_the_server_and_the_page(tab, tmp_path):
    with serve_app(tmp_path) as url:
        user = BrowserUser(tab, url, tmp_path)
        user.click_and_navigate("type or paste words")
        word_list = user.get_current_resource()

    tab.fill("textarea[name$='.text']", "pata")
    tab.goto("about:blank")

    with serve_app(tmp_path):
        user.open_page(word_list.id)
        user.wait_for_element(".word-preview")
        assert user.get_field_value("text") == "pata"
        assert word_list.path.read_text() == "pata"


def test_user_text_is_escaped_on_every_page(user, write):
    user.drop_file("../<i>'x.txt", "<b> </textarea><i>\n<b> <b>\n")
    user.upload_file("features", write("chart.tsv", '\t"><b>\n<b>\t+\n</textarea><i>\t-\n'))
    assert user.get_texts(SEGMENTS_COLUMN) == ["<b> </textarea><i>", "<b> <b>"]
    word_list = user.get_current_resource()
    chart = word_list.references["features"]

    user.click_and_navigate("Learn")
    user.wait_for_grammar()
    grammar = user.get_current_resource()
    score_page = user.workspace.add_resource(
        "score", "<i>", {"grammar": grammar.id, "words": word_list.id, "typed": "<b> <b>\n<i>"}
    )
    constraints = user.workspace.add_resource("constraints", "<i>", {"corpus": word_list.id}, b"*{<b>}\n*<i>")

    for resource_id in ("", word_list.id, chart.id, grammar.id, score_page.id, constraints.id):
        user.open_page(resource_id)
        assert user.tab.evaluate("document.querySelectorAll('b, i').length") == 0
        assert re.search("<[bi]>", user.tab.evaluate("document.querySelector('main').textContent"))


@pytest.mark.parametrize("title", ["", "My chart\n"])
def test_a_click_changes_one_cell_of_a_chart_and_can_be_undone_after_a_reload(user, write, title):
    # The header has no corner cell, and b has an invalid value.
    text = title + 'syllabic,voice,notes\na,+,+,"low, central"\np,-,-,a stop\nb,-,x,a loan\n'
    user.drop_file("words.txt", "p a\nb a\n")
    user.upload_file("features", write("chart.csv", text))
    chart = user.get_current_resource().references["features"]
    original_content = chart.content
    expected_text = (
        title + '\tsyllabic\tvoice\tnotes\na\t+\t+\t"low, central"\np\t-\t-\ta stop\nb\t-\t+\ta loan\n'
    )

    user.tab.click(".chart button[value=x]")
    user.wait_for_element("[data-direction=undo]:enabled")
    assert chart.content.decode() == expected_text
    assert not user.get_texts(".field-error")
    user.assert_fits_viewports("chart-edited")

    user.tab.fill(".chart tr:first-child th:nth-child(3) input", "")
    user.wait_for_page()
    assert b"voice" not in chart.content
    user.tab.reload()
    for direction, expected_content in [
        ("undo", expected_text.encode()),
        ("undo", original_content),
        ("redo", expected_text.encode()),
    ]:
        user.wait_for_element(f"[data-direction={direction}]:enabled")
        with user.expect_navigation():
            user.tab.click(f"[data-direction={direction}]")
        assert chart.content == expected_content
