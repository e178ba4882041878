package hooks

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// SplitLeftovers takes the hooks that stay out of the objects that have left the render. As under Helm, only
// its delete policy removes a hook, which matters when the inputs changed in the middle of its run.
// ordinary holds the objects that were not rendered only as hooks.
func SplitLeftovers(items []inventory.Item, ordinary sets.Set[object.ID]) (outgoing, staying []inventory.Item) {
	// The other hooks may be a running one's account and configuration.
	running := slices.ContainsFunc(items, func(item inventory.Item) bool { return IsHook(item.Live) && endPolicy(item.Live) == "" })
	for _, item := range items {
		if IsOnlyHook(item.Live, ordinary) && !item.Terminating && (running || !statesPolicy(item.Live, endPolicy(item.Live))) {
			staying = append(staying, item)
		} else {
			outgoing = append(outgoing, item)
		}
	}
	return outgoing, staying
}

// IsOnlyHook reports whether a live object was made as a hook, and did not replace one of the ordinary objects.
func IsOnlyHook(live *object.Live, ordinary sets.Set[object.ID]) bool {
	return IsHook(live) && !ordinary.Has(live.ID)
}

// endPolicy returns the delete policy for the way in which a hook has ended, or "" if it is running.
func endPolicy(live *object.Live) string {
	if !runs(live.ID) {
		return onSuccess
	}
	switch succeeded, cause := outcome(live); {
	case succeeded:
		return onSuccess
	case cause != "":
		return onFailure
	}
	return ""
}

func statesPolicy(live *object.Live, policy string) bool {
	return slices.ContainsFunc(strings.Split(live.Annotations.Get(annotationPolicies), ","), func(stated string) bool {
		return strings.EqualFold(strings.TrimSpace(stated), policy)
	})
}
