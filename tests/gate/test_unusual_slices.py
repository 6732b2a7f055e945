"""What the broken cases share, where nobody labelled it."""

import pytest
from edited import Edited, sentence

SLICES = {
    "French": (
        "Où est mon colis ?|Je voudrais changer de chambre.|Le four ne chauffe plus.|Combien coûte un billet ?"
        "|Mon chat refuse de manger.|Peux-tu résumer ce texte ?|Nous cherchons un dentiste.",
        {"vocabulary", "script"},
    ),
    "Swahili": (
        "Duka lenu linafunguliwa saa ngapi asubuhi?|Simu yangu imeharibika tangu jana usiku."
        "|Naomba msaada kuhusu malipo haya tafadhali.|Je, mvua itanyesha kesho mjini Mombasa?"
        "|Nataka kununua tiketi mbili za treni leo.|Mtoto wangu anaumwa tumbo, nifanye nini?"
        "|Basi limechelewa tena kwa dakika arobaini.",
        {"vocabulary"},
    ),
    "Hindi": (
        "मेरा पार्सल कहाँ है?|दुकान कब खुलेगी?|मुझे टिकट चाहिए।|पंखा नहीं चल रहा।|कल बारिश होगी?|चाय कैसे बनाएँ?|बस देर से आई।",
        {"script"},
    ),
    "Japanese": (
        "荷物はどこですか|予約を変更したい|エアコンが動かない|駅までの道を教えて|明日は雨ですか|猫がご飯を食べません|パスワードを忘れた",
        {"script"},
    ),
    "a stem": (
        "How do I cancel my bicycle lesson?|I need to know why the piano was cancelled.|Is there a cancellation fee?"
        "|Can you help me with cancelling our tent?|Who can cancel the boiler visit today?"
        "|Please explain how cancellations work.|I need to undo a cancelled order for a friend.",
        {"words"},
    ),
    "a symbol": (
        "How do I sell a rug for $40?|Who can repair the boiler for $5?|I need to borrow $300.|Who can find $1?"
        "|Can you help me insure a $900 piano?|Who can paint our tent for $x?|I need to move $ today.",
        {"character"},
    ),
}


@pytest.mark.parametrize("versions", [2, 9])
@pytest.mark.parametrize("name", SLICES)
def test_a_language_or_a_subject_is_found(name, versions):
    text, kinds = SLICES[name]
    for seed in range(3):
        suite = Edited(seed, versions=versions)
        planted = suite.plant(7, input=text.split("|"))
        group = suite.catch(planted)
        assert group.kind in kinds and suite.named(group.rows) >= suite.ids(planted)


def test_the_longest_shared_word_is_the_one_named():
    suite = Edited(1, versions=2)
    planted = suite.plant(7, input=[f"{sentence(suite.random)} Mi Reembolso." for _ in range(7)])
    assert suite.catch(planted).sentence.startswith("all 7 cases whose input has 'reembolso' broke, against")


def test_a_phrase_of_two_common_words_is_found():
    suite = Edited(1, versions=2)
    planted = suite.plant(7, input=[f"{sentence(suite.random)} Piano rain." for _ in range(7)])
    assert suite.catch(planted).value == "piano rain"


@pytest.mark.parametrize(
    ("letters", "word"), [("我你的了是在有不请问怎么退货付款买卖书车房天", "退款"), ("กขคงจดตทนบปมยรลวสหอาเ", "ราคา")]
)
def test_a_word_is_found_in_a_suite_without_spaces(letters, word):
    suite = Edited(2, versions=2)

    def text():
        return "".join(suite.random.choices(letters, k=6)).replace(word, "")

    for case in suite.cases:
        case["input"] = text() + text()
    group = suite.catch(suite.plant(7, input=[text() + word + text() for _ in range(7)]))
    assert group.kind == "words" and len(group.value) > 1 and group.value in word


def test_long_inputs_are_found():
    suite = Edited(3, versions=2)
    for case in suite.cases:
        case["input"] = " ".join(sentence(suite.random) for _ in range(suite.random.randint(1, 8)))
    long = [" ".join(sentence(suite.random) for _ in range(11)) for _ in range(7)]
    group = suite.catch(suite.plant(7, input=long))
    assert (group.kind, group.value, group.size) == ("length", f">={min(map(len, long))}", 7)


@pytest.mark.parametrize("prefix", ["billing/vat/", "tests/test_tax.py::", "es"])
def test_an_id_prefix_is_found(prefix):
    suite = Edited(4, versions=2)
    group = suite.catch(suite.plant(7, id=[f"{prefix}{at}" for at in range(7)]))
    assert group.kind == "id-prefix" and prefix.startswith(group.value) and group.size == 7


def test_a_slice_is_found_in_a_suite_that_is_only_sampled():
    suite = Edited(5, cases=9000, versions=2)
    planted = suite.plant(12, input=[f"{sentence(suite.random)} Refund?" for _ in range(12)])
    group = suite.catch(planted)
    assert (group.value, group.size, suite.named(group.rows)) == ("refund", 12, suite.ids(planted))


@pytest.mark.parametrize("seed", range(6))
def test_long_inputs_are_not_described_by_the_phrases_that_they_are_bound_to_share(seed):
    suite = Edited(seed, versions=2)
    words = [f"word{letter}{other}" for letter in "abcdef" for other in "vwxyz"]
    for case in suite.cases:
        case["input"] = " ".join(suite.random.choices(words, k=suite.random.randint(6, 12)))
    group = suite.catch(suite.plant(8, input=[" ".join(suite.random.choices(words, k=160)) for _ in range(8)]))
    assert (group.kind, group.lost, group.size) == ("length", 8, 8)


def test_a_word_that_tells_broken_long_inputs_from_sound_ones_is_named():
    suite = Edited(1, versions=2)
    long = [" ".join(sentence(suite.random) for _ in range(11)) for _ in range(21)]
    planted = suite.plant(7, input=[f"{text} Refund?" for text in long[:7]])
    for case, text in zip(suite.passing(14), long[7:], strict=True):
        suite.cases[case]["input"] = text
    assert suite.catch(planted).value == "refund"
