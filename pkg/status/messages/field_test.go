package messages

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFieldErrorCarriesItsPathApartFromItsText(t *testing.T) {
	bad, worse := errors.New("bad"), errors.New("worse")
	for _, c := range []struct {
		reason     string
		err        error
		path, text string
	}{
		{"a text that only looks like a path has none", errors.New("spec.a: bad"), "", "spec.a: bad"},
		{"At adds no text", At("spec.a", bad), "spec.a", "bad"},
		{"Fieldf starts with the path", Fieldf("spec.a", "too %w", bad), "spec.a", "spec.a: too bad"},
		{"wrapping keeps the path", fmt.Errorf("so: %w", At("spec.a", bad)), "spec.a", "so: bad"},
		{"Under completes an entry", Under("spec.a", At("[b]", bad)), "spec.a[b]", "spec.a: bad"},
		{"Under completes a child", Under("spec.a", At("b[0]", bad)), "spec.a.b[0]", "spec.a: bad"},
		{"only the first error counts", Under("spec.a", errors.Join(bad, At("b", worse))), "spec.a", "spec.a: bad; worse"},
	} {
		assert.Equal(t, c.path, PathOf(c.err), c.reason)
		assert.EqualError(t, c.err, c.text, c.reason)
	}
}

func TestSplitUndoesOnlyJoin(t *testing.T) {
	a, b := errors.New("a"), errors.New("b")
	sentence := fmt.Errorf("%w, and then %w", a, b)
	assert.Equal(t, []error{a, b, sentence}, Split(errors.Join(a, errors.Join(nil, b, sentence))))
}
