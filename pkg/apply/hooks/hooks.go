// Package hooks runs a chart's install and upgrade hooks, as Helm does, without ever blocking on one.
package hooks

import (
	"fmt"
	"maps"
	"slices"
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

// events are those for which hooks run.
var events = []string{"pre-install", "pre-upgrade", "post-install", "post-upgrade"}

// hook is one object, for one event.
type hook struct {
	*apply.Object
	event    string
	policies []string
	// index is the hook's position in its run, in which the pre hooks come first.
	index int32
}

func (h *hook) String() string { return fmt.Sprintf("%s hook %s", h.event, h.ID) }

func (h *hook) has(policy string) bool {
	return slices.Contains(h.policies, policy) || (len(h.policies) == 0 && policy == beforeCreation)
}

// Hooks holds the hooks of one render of a chart.
type Hooks struct {
	// Objects holds each install and upgrade hook, once for each of its events. Pruning leaves these to
	// their delete policies.
	Objects []*apply.Object
	// Enabled holds, once each, the hooks that run on an install or on an upgrade.
	Enabled []*apply.Object
	// Skipped names the hooks, and their events, that never run.
	Skipped []string

	// byEvent has nil in the place of a hook that a patch has dropped.
	byEvent map[string][]*hook
}

// Prepare gives the rendered hooks their kinds and namespaces. With skip, none runs.
func Prepare(rendered []render.Hook, skip bool, namespace string, catalog *discovery.Catalog) (*Hooks, error) {
	hooks := &Hooks{byEvent: map[string][]*hook{}}
	for _, r := range rendered {
		if r.Dropped {
			for _, event := range r.Events {
				hooks.byEvent[event] = append(hooks.byEvent[event], nil)
			}
			continue
		}
		var enabled *apply.Object
		for _, event := range events {
			if !slices.Contains(r.Events, event) {
				continue
			}
			h, err := prepare(r, event, namespace, catalog)
			if err != nil {
				return nil, err
			}
			hooks.Objects = append(hooks.Objects, h.Object)
			if !skip {
				hooks.byEvent[event] = append(hooks.byEvent[event], h)
				enabled = h.Object
			}
		}
		if enabled != nil {
			hooks.Enabled = append(hooks.Enabled, enabled)
		}
		skipped := slices.DeleteFunc(slices.Clone(r.Events), func(event string) bool { return !skip && slices.Contains(events, event) })
		if len(skipped) > 0 {
			hooks.Skipped = append(hooks.Skipped, fmt.Sprintf("%s %s (%s)", r.Object.GetKind(), r.Object.GetName(), strings.Join(skipped, ", ")))
		}
	}
	return hooks, nil
}

// prepare takes each hook alone, since one object may be the hook of several events.
func prepare(r render.Hook, event, namespace string, catalog *discovery.Catalog) (*hook, error) {
	objects, err := apply.Prepare([]manifest.Document{r.Document}, namespace, catalog)
	if err != nil {
		objects, err = prepareInvalid(r.Document, err, namespace, catalog)
	}
	if err != nil {
		return nil, fmt.Errorf("%s hook: %w", event, err)
	}
	return &hook{Object: objects[0], event: event, policies: r.DeletePolicies}, nil
}

// prepareInvalid returns an object that has only the document's identity, and cause as its Err. As under Helm,
// an invalid hook fails only the run that gets to it.
func prepareInvalid(document manifest.Document, cause error, namespace string, catalog *discovery.Catalog) ([]*apply.Object, error) {
	rendered := document.Object
	document.Object = &unstructured.Unstructured{}
	document.Object.SetGroupVersionKind(rendered.GroupVersionKind())
	document.Object.SetNamespace(rendered.GetNamespace())
	document.Object.SetName(rendered.GetName())
	objects, err := apply.Prepare([]manifest.Document{document}, namespace, catalog)
	if err != nil {
		return nil, cause
	}
	objects[0].Rendered, objects[0].Err = rendered, cause
	return objects, nil
}

// Run holds the hooks of one install or upgrade, in order.
type Run struct {
	pre, post []*hook
	// firstPost is the index at which the post hooks start.
	firstPost int32
	// otherPost holds the post hooks of the event that this run is not for.
	otherPost []*hook
}

// Select returns the hooks of an install or of an upgrade.
func (h *Hooks) Select(upgrade bool) Run {
	run := Run{pre: h.byEvent["pre-install"], post: h.byEvent["post-install"], otherPost: h.byEvent["post-upgrade"]}
	if upgrade {
		run = Run{pre: h.byEvent["pre-upgrade"], post: h.byEvent["post-upgrade"], otherPost: h.byEvent["post-install"]}
	}
	// A dropped hook keeps its index, so that editing a patch during a run neither repeats nor skips another hook.
	for i, hook := range slices.Concat(run.pre, run.post) {
		if hook != nil {
			hook.index = int32(i)
		}
	}
	return Run{pre: present(run.pre), post: present(run.post), otherPost: present(run.otherPost), firstPost: int32(len(run.pre))}
}

// StartsPost reports whether a post hook is due once the objects are applied, and none has begun.
func (r Run) StartsPost(p *Progress) bool {
	return len(r.post) > 0 && !p.Complete && p.Succeeded <= r.firstPost && p.StartedAt == nil && p.Failure == ""
}

func present(hooks []*hook) []*hook {
	return slices.DeleteFunc(slices.Clone(hooks), func(h *hook) bool { return h == nil })
}

// Objects returns what the run creates. Their kinds must be watched before it starts.
func (r Run) Objects() []*apply.Object {
	var objects []*apply.Object
	for _, hook := range slices.Concat(r.pre, r.post) {
		objects = append(objects, hook.Object)
	}
	return objects
}

// annotate marks the hook's object with its run and its index.
func (h *hook) annotate(mark string) {
	// The items of a List that is a hook may have no annotations of their own.
	annotations := map[string]string{}
	maps.Copy(annotations, h.Body().GetAnnotations())
	annotations[annotationRun] = mark
	h.Body().SetAnnotations(annotations)
}

// expires reports whether the hook is a Job that removes itself once it has finished.
func (h *hook) expires() bool {
	ttl, _, _ := unstructured.NestedFieldNoCopy(h.Body().Object, "spec", "ttlSecondsAfterFinished")
	return ttl != nil
}
