"""Texts that follow the grammars of our parsers, or nearly do."""

from hypothesis import strategies as st


def words(text, *more):
    return st.sampled_from([*text.split(), *more])


def joined(*parts):
    return st.tuples(*(st.just(part) if isinstance(part, str) else part for part in parts)).map("".join)


def several(part, between, most=4):
    return st.lists(part, max_size=most).map(between.join)


# A lone surrogate is what Python makes of an argument that is not UTF-8.
_STRAYS = words(". , / = < [ ] ( ) { } ' \" \\ # - _ : * % ~ \u00b2 \u0663 \x00 \udcff", "", " ", "\n", "\t")


@st.composite
def slipped(draw, texts):
    """One in three has a stray character, or lacks some."""
    text = draw(texts)
    if draw(st.integers(0, 2)):
        return text
    at = draw(st.integers(0, len(text)))
    return text[:at] + draw(_STRAYS) + text[at + draw(st.integers(0, 2)) :]


SMALL = words("1 2 3 4 8 16")
NUMBERS = SMALL | words(
    "0 -1 -0.0 .5 5. 1.5 010 1_000 1,024 1e3 1e-24 1e24 1e99 1e-99 1e308 1e999 1e-999 nan inf 0x10 2147483648",
    *("9" * digits for digits in (15, 19, 41, 400, 5000)),
)
_UNITS = joined(words("k K M G P Ki Gi m u \u00b5 f", "", ""), words("B b bit s Hz J W USD FLOPS m2 nm cycle days"))
QUANTITIES = slipped(
    joined(
        words("$", "", "", ""),
        NUMBERS,
        words("", " ", ""),
        _UNITS,
        several(joined("/", words("0 64", ""), _UNITS), "", 2),
    )
)
_SIZE = joined(NUMBERS, words("K m G B KiB MB bit s", ""))
SIZES = slipped(_SIZE | joined(_SIZE, "..", _SIZE))

PATHS = slipped(
    joined(
        words("chip chip.levels chip.levels.hbm chip.levels.l2.fanout chip.generation network network.node workload")
        | words("plan software software.serving requests explore explore.vary workloads mapping base devices"),
        several(words(".name .size .base .x .0 .9 .hbm .fanout .tp .layers .file .trace .chip .devices .from"), "", 2),
    )
)
_SCALARS = NUMBERS | QUANTITIES | words("null true auto bf16 resnet50 eyeriss ideal . .. ~ ~/a a.onnx a.json *a &a !a")
VALUES = slipped(
    st.recursive(
        _SCALARS,
        lambda inner: (
            joined("[", several(inner, ", "), "]")
            | joined("{", several(joined(words("base name from to step factor set x <<"), ": ", inner), ", "), "}")
        ),
        max_leaves=5,
    )
)

CELLS = slipped(NUMBERS | words('h100_sxm gemm bf16 NA 1.024,5 "1,5" 1\'000 =1+1 5% TRUE \uff11', ""))
FILTERS = slipped(joined(words("gpu m M op x", ""), words("= == != < > >= =<"), several(CELLS, ",", 2)))

_DIMS = words("K R P K1 k _ Rows")
_FUNCTIONS = words("ceil log2 isqrt exp gcd int float len max pow prod sum round open")
EXPRESSIONS = slipped(
    st.recursive(
        NUMBERS | words("WORD SIZES KIND PES pi spec depth None True 'a' 1j ..."),
        lambda inner: (
            joined("(", inner, words("+ - * / // % ** << >> ^ < ==", " in ", " and ", " or "), inner, ")")
            | joined(_FUNCTIONS, "(", several(inner, ",", 2), ")")
            | joined("[", several(inner, ",", 3), "]")
            | joined(inner, "[", inner, "]")
            | joined(inner, words(".x .problem .__class__"))
            | joined(words("-", "not "), inner)
            | joined(inner, " if ", inner, " else ", inner)
        ),
        max_leaves=6,
    )
)
_FACTOR = joined(_DIMS, words("= = <= >=", ""), NUMBERS | joined(SMALL, ",", NUMBERS) | EXPRESSIONS)
FACTORS = slipped(several(_FACTOR, " ")) | st.lists(slipped(_FACTOR) | st.integers(), max_size=3)
PERMUTATIONS = slipped(several(_DIMS, "") | several(_DIMS, ",")) | st.lists(_DIMS, max_size=4)


def _settings(values):
    return several(joined(words("a b-c * arch"), words("= :"), values, words("; , /**/ //\n", "#\n", " ")), " ", 3)


LIBCONFIG = slipped(
    _settings(
        st.recursive(
            NUMBERS | words('true FALSE 1L 0xFFL "a" "a""b" "\\"" @include'),
            lambda inner: (
                joined("{", _settings(inner), "}") | joined("(", several(inner, ","), ")") | joined("[", inner, "]")
            ),
            max_leaves=6,
        )
    )
)

_TERMS = st.recursive(
    NUMBERS | words("x 'a' '%s' '*' '' '.' 'spec.yaml' '\\0' '\\ud800' '\\ue0009\\ue001' none cwd loop range(3) {}"),
    lambda inner: (
        joined("(", inner, words("+ * ** % / ~ < ,", " in "), inner, ")")
        | joined(words("include include_all include_text find_path path_exists add_to_path range m"), "(", inner, ")")
        | joined(inner, words("|int |list |join |round |sum |sort |string |d(1) .split() .__class__ [0] [::-1]"))
    ),
    max_leaves=4,
)
TEMPLATES = slipped(
    st.recursive(
        joined("a: {{ ", _TERMS, " }}\n") | joined("{% set x = ", _TERMS, " %}") | words("{##}", "b: !included 0\n"),
        lambda inner: (
            joined(inner, inner)
            | joined("{% for x in ", _TERMS, " %}", inner, "{% endfor %}")
            | joined("{% if ", _TERMS, " %}", inner, "{% endif %}")
            | joined("{% macro m(x) %}", inner, "{% endmacro %}")
        ),
        max_leaves=4,
    )
)
