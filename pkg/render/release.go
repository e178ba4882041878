package render

import (
	"encoding/json"
	"reflect"

	"github.com/templateoperator/template-operator/pkg/render/generated"
	"github.com/templateoperator/template-operator/pkg/render/helm"
)

// History is what an instance's status says of one set of a chart's inputs.
type History struct {
	// Revision is the one that the inputs have or, if they are new, are to have. It is 1 for an install.
	Revision int32 `json:"revision"`
	// Restored says that the chart is installed and the status is lost, so that only the record can tell.
	Restored bool `json:"restored,omitempty"`
}

// historyRead is an answer that a render depended on. It is no part of the task, since the status changes after
// each install and upgrade, and most charts would be rendered again for nothing.
type historyRead struct {
	inputs string
	answer History
}

// holdsFor reports whether a request would give the same answer. Nil, which stands for no question, always holds.
func (h *historyRead) holdsFor(req Request) bool {
	return h == nil || req.history(h.inputs) == h.answer
}

func (r Request) history(inputs string) History {
	if r.History == nil {
		return History{Revision: 1}
	}
	return r.History(inputs)
}

// chooseRelease decides whether the chart renders as an install or as an upgrade.
func (r *chartRun) chooseRelease(inputs string) error {
	if !r.chart.ReadsRevision(r.values) {
		return nil
	}
	digest, last := generated.Digest(inputs), r.store.LastRelease()
	if last.Inputs == digest {
		r.release = last
		r.store.KeepRelease(last)
		return nil
	}
	history, err := r.askHistory(inputs)
	r.release = nextRelease(last, history, r.rotatesOwnValues())
	r.release.Inputs = digest
	return err
}

// rotatesOwnValues reports whether a rotation concerns random values of the chart's own. A chart that makes them
// only on an install has no stored render after an upgrade.
func (r *chartRun) rotatesOwnValues() bool {
	return r.store.RotatedRender() || (r.store.RotatedRelease() && r.chart.Stability(r.values) != helm.Deterministic)
}

// otherInputs stands for inputs that no instance has, so that its History is that of the next change.
const otherInputs = "other"

// upgradeToKeepLookups is for a stored install that no longer serves although the inputs are the same, as when a
// capability has changed. If the chart looks up more on an upgrade, it is rendered as one, since a second install
// would replace the passwords that it finds there.
func (r *chartRun) upgradeToKeepLookups() error {
	if r.release.Inputs == "" || r.release.Rendered() > 1 || !r.store.HasRender() {
		return nil
	}
	history, err := r.askHistory(otherInputs)
	if err != nil || (history.Revision == 1 && !history.Restored) {
		return err
	}
	if _, err := r.render(r.cluster); err != nil {
		return err
	}
	upgrade, lookedUp := *r, len(r.lookups.answers)
	upgrade.release = generated.Release{Inputs: r.release.Inputs, Revision: max(history.Revision, r.release.Revision+1)}
	if _, err := upgrade.render(r.cluster); err == nil && len(r.lookups.answers) > lookedUp {
		r.release = upgrade.release
		r.store.KeepRelease(r.release)
	}
	return r.lookups.fatal
}

func (r *chartRun) askHistory(inputs string) (history History, err error) {
	text, err := r.lookups.ask(question{History: inputs})
	if err == nil {
		err = json.Unmarshal(text, &history)
	}
	return history, err
}

// nextRelease returns the release of inputs that are not those of the last recorded one.
func nextRelease(last generated.Release, history History, rotated bool) generated.Release {
	// A chart may look up its old password on an upgrade, so only an install is sure to rotate it.
	next := generated.Release{Revision: history.Revision, Reinstall: rotated}
	switch {
	case !history.Restored || last.Revision == 0:
	case last.Inputs == "":
		// It was inherited from the original of a restored copy, whose inputs may name its namespace.
		next.Revision = last.Revision
	default:
		next.Revision = last.Revision + 1
	}
	return next
}

// recordRelease keeps the flags of a fresh render for a restore, unless a restore would do as well without them.
// It would render as an install, so a chart that only mentions the flags needs no Secret.
func (r *chartRun) recordRelease(out *chartOutput) {
	if r.release.Inputs == "" || r.store.KeepsRelease() {
		return
	}
	if r.store.KeepsRender() || r.release.Reinstall || !r.rendersAsInstall(out) {
		r.store.KeepRelease(r.release)
	}
}

func (r *chartRun) rendersAsInstall(out *chartOutput) bool {
	if r.release.Revision == 1 {
		return true
	}
	install := *r
	install.release = generated.Release{}
	same, err := install.render(r.cluster)
	return err == nil && len(r.lookups.answers) == 0 && reflect.DeepEqual(out, same)
}
