package helm

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// CanRun reports whether one of the hook's events is part of an install or of an upgrade.
func (h *Hook) CanRun() bool { return canRun(h.Events) }

// Replace gives a hook its patched object, and follows the changes to Helm's annotations. A Hook without events
// stands for an ordinary object, so a patch can make either out of the other.
func (h *Hook) Replace(patched *unstructured.Unstructured) error {
	// The items of a List that is a hook have none of the annotations themselves.
	effective := map[string]string{
		release.HookAnnotation:       strings.Join(h.Events, ","),
		release.HookDeleteAnnotation: strings.Join(h.DeletePolicies, ","),
		release.HookWeightAnnotation: strconv.Itoa(h.Weight),
	}
	before, after, changed := h.Object.GetAnnotations(), patched.GetAnnotations(), false
	for key := range effective {
		if before[key] != after[key] {
			effective[key], changed = after[key], true
		}
	}
	maps.DeleteFunc(effective, func(_, value string) bool { return value == "" })
	switch {
	case effective[release.HookAnnotation] == "":
		h.Events = nil
	case changed:
		head := object.Encode(map[string]any{"metadata": map[string]any{"annotations": effective}})
		hooks, _, err := releaseutil.SortManifests(map[string]string{"patched": string(head)}, nil, nil)
		if err != nil || len(hooks) == 0 {
			return fmt.Errorf("%s: %q names an unknown event; use one of Helm's, such as pre-install", release.HookAnnotation, effective[release.HookAnnotation])
		}
		h.Events, h.DeletePolicies, h.Weight = toStrings(hooks[0].Events), toStrings(hooks[0].DeletePolicies), hooks[0].Weight
	}
	h.Object = patched
	return nil
}

// Arrange sorts patched objects and hooks into an Output, as Render does with a chart's own.
func (c *Chart) Arrange(all []Hook) *Output {
	out := &Output{}
	for _, h := range all {
		switch {
		case len(h.Events) > 0:
			out.Hooks = append(out.Hooks, h)
		case !h.Dropped:
			out.Objects = append(out.Objects, h.Document)
		}
	}
	out.finish(c.sdk.installOrder())
	return out
}

// finish sorts the output, and leaves each container that may be applied one entry for each variable.
func (o *Output) finish(order []string) {
	o.sort(order)
	applied := Output{Objects: o.Objects, Hooks: slices.DeleteFunc(slices.Clone(o.Hooks), func(h Hook) bool { return h.Dropped || !h.CanRun() })}
	for _, document := range applied.Documents() {
		o.Warnings = append(o.Warnings, dropRepeatedEnv(document.Object)...)
	}
}
