package hooks

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// The delete policies, in Helm's words.
const (
	beforeCreation = "before-hook-creation"
	onSuccess      = "hook-succeeded"
	onFailure      = "hook-failed"
)

// hook is one object, for one event.
type hook struct {
	*apply.Object
	body     *unstructured.Unstructured
	event    string
	policies []string
	index    int32
}

func (h *hook) String() string { return fmt.Sprintf("%s hook %s", h.event, h.ID) }

func (h *hook) has(policy string) bool {
	return slices.Contains(h.policies, policy) || (len(h.policies) == 0 && policy == beforeCreation)
}

// Hooks holds a chart's hooks, sorted for one run.
type Hooks struct {
	// Kept holds the object of every install and upgrade hook. Pruning leaves these to their policies.
	Kept []*apply.Object
	// Skipped names the hooks that never run.
	Skipped []string

	pre, post []*hook
}

// Plan sorts the rendered hooks for an install or an upgrade. With skip, none runs.
func Plan(rendered []render.Hook, upgrade, skip bool, namespace string, catalog *discovery.Catalog) (*Hooks, error) {
	hooks := &Hooks{}
	action := map[bool]string{false: "install", true: "upgrade"}[upgrade]
	for _, r := range rendered {
		skipped := slices.Clone(r.Events)
		for _, event := range []string{"pre-install", "pre-upgrade", "post-install", "post-upgrade"} {
			if !slices.Contains(r.Events, event) {
				continue
			}
			h, err := prepare(r, event, namespace, catalog)
			if err != nil {
				return nil, err
			}
			if hooks.Kept = append(hooks.Kept, h.Object); skip {
				continue
			}
			skipped = slices.DeleteFunc(skipped, func(e string) bool { return e == event })
			switch event {
			case "pre-" + action:
				hooks.pre = append(hooks.pre, h)
			case "post-" + action:
				hooks.post = append(hooks.post, h)
			}
		}
		if len(skipped) > 0 {
			hooks.Skipped = append(hooks.Skipped, fmt.Sprintf("%s %s (%s)", r.Object.GetKind(), r.Object.GetName(), strings.Join(skipped, ", ")))
		}
	}
	for i, h := range slices.Concat(hooks.pre, hooks.post) {
		h.index = int32(i)
	}
	return hooks, nil
}

// prepare takes each hook alone, since one object may be the hook of several events.
func prepare(r render.Hook, event, namespace string, catalog *discovery.Catalog) (*hook, error) {
	document := r.Document
	document.Object = document.Object.DeepCopy()
	objects, err := apply.Prepare([]manifest.Document{document}, namespace, catalog)
	if err != nil {
		return nil, fmt.Errorf("%s hook: %w", event, err)
	}
	return &hook{Object: objects[0], body: document.Object, event: event, policies: r.DeletePolicies}, nil
}

// Due returns the objects that this run creates. Their kinds must be watched before it starts.
func (h *Hooks) Due() []*apply.Object {
	var objects []*apply.Object
	for _, hook := range slices.Concat(h.pre, h.post) {
		objects = append(objects, hook.Object)
	}
	return objects
}

func (h *hook) stamp(progress *Progress) {
	// The items of a List that is a hook may have no annotations of their own.
	annotations := map[string]string{}
	maps.Copy(annotations, h.body.GetAnnotations())
	annotations[annotationRun] = progress.prefix() + strconv.Itoa(int(h.index))
	h.body.SetAnnotations(annotations)
}

// expires reports whether the hook is a Job that removes itself once it has finished.
func (h *hook) expires() bool {
	ttl, _, _ := unstructured.NestedFieldNoCopy(h.body.Object, "spec", "ttlSecondsAfterFinished")
	return ttl != nil
}
