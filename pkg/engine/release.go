package engine

import (
	"cmp"
	"slices"

	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/render"
)

// inputsDigest returns the digest of a chart's inputs as State holds it. It is keyed, since the values may hold
// passwords.
func (e *Engine) inputsDigest(settings *Chart, inputs string) string {
	digest := e.Key.Digest([]byte(inputs))
	return digest[:cmp.Or(settings.DigestLength, len(digest))]
}

// releaseHistory returns a render.Request's History, from the State that the instance last loaded.
func (e *Engine) releaseHistory(instance *Instance, settings *Chart) (func(string) render.History, error) {
	if instance == nil {
		return nil, nil
	}
	restored, err := instance.installedElsewhere(instance.loaded)
	// It is a copy, since the function is called after this reconcile may have ended.
	last := *cmp.Or(instance.loaded.hooks, &hooks.Progress{})
	return func(inputs string) render.History {
		return render.History{Revision: last.RevisionOf(e.inputsDigest(settings, inputs)), Restored: restored}
	}, err
}

// pastInstall is what a State says of a chart's install.
type pastInstall struct {
	hooks   *hooks.Progress
	history History
	// tracked says that the instance has had kinds of objects before.
	tracked      bool
	finishedJobs []string
}

func (s *State) pastInstall() pastInstall {
	return pastInstall{hooks: s.Hooks, history: s.History, tracked: len(s.Kinds)+len(s.UnconfirmedKinds) > 0, finishedJobs: s.FinishedJobs}
}

// installedElsewhere reports whether the chart is installed although no run of hooks was stored. A restore
// from a backup, or a move from another operator, is no reason to run hooks.
func (i *Instance) installedElsewhere(past pastInstall) (bool, error) {
	if past.hooks != nil || past.history != HistoryUnknown {
		return past.hooks == nil && past.history == HistoryInstalled, nil
	}
	items, err := i.Inventory.Candidates()
	if await.Pending(err) {
		return false, err
	}
	owner := i.Inventory.Owner()
	// Unless its own stored kinds led to them, the objects may be those of a predecessor of the same name: ones
	// that are still going, or that it shared with other namespaces.
	doubtful := !past.tracked || owner.References != nil
	return slices.ContainsFunc(items, func(item inventory.Item) bool {
		leftOver := doubtful && (item.Terminating || item.ID.Namespace != owner.Namespace)
		_, restored := i.Inventory.Origin(item.Live)
		return !leftOver && !hooks.IsHook(item.Live) && (restored || i.Inventory.Owns(item.Live))
	}), nil
}
