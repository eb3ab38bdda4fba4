import brute_force
from hypothesis import given, settings
from hypothesis import strategies as st

import cxkit as cx
from cxkit._core.data.symbols import as_symbols
from cxkit.symbolic._trees.contexts import Contexts, levels_of


@settings(max_examples=300)
@given(brute_force.recordings(), st.sampled_from([0, 1, 2, 3, 5, 9, 20]))
def test_the_tree_counts_every_word(trials, depth):
    symbols = as_symbols(cx.trials(*trials))
    tree = Contexts.stack(levels_of(symbols, depth), symbols.k)
    words, labels = tree.words(), symbols.alphabet.tolist()
    found = {
        tuple(labels[code] for code in (*words[node], symbol)): count
        for node, symbol, count in zip(tree.entry_node, tree.next_symbol, tree.counts, strict=True)
    }
    assert len(found) == len(tree.counts)
    assert found == {w: c for n in range(1, depth + 2) for w, c in brute_force.word_counts(trials, n).items()}
