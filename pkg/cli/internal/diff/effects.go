package diff

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/yamltext"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// view describes one instance's effects.
type view struct {
	instance client.ObjectKey
	secrets  []string
	// outdated says that the live objects may hold what a Secret held in the past.
	outdated bool
}

func (v view) effects(outcome *outcome) (effects []Effect) {
	for _, change := range outcome.Changes {
		effects = append(effects, v.applied(change))
	}
	deletion, kept := Prune, " (it leaves the render, and is kept)"
	if outcome.TornDown {
		deletion, kept = Delete, " (it is kept)"
	}
	for _, batch := range []struct {
		action Action
		note   string
		ids    []object.ID
	}{
		{RunHook, "", outcome.Hooks},
		{deletion, "", outcome.Deleted},
		{Release, kept, outcome.Orphaned},
		{PruneBlocked, " (blocked by prune.maxPercent until approved)", outcome.Blocked},
	} {
		for _, id := range batch.ids {
			effects = append(effects, v.effect(batch.action, id, func(name string) string { return name + batch.note }))
		}
	}
	for _, loss := range outcome.Losses {
		action := ReplaceGeneratedValue
		if loss.Dropped {
			action = DropGeneratedValue
		}
		effects = append(effects, v.effect(action, loss.ID, loss.Describe))
	}
	return effects
}

// effect takes the function that says, given a name for the object, what the action is done to.
func (v view) effect(action Action, id object.ID, describe func(name string) string) Effect {
	e := Effect{Action: action, Group: v.show(id.Group), Kind: v.show(id.Kind), Namespace: v.show(id.Namespace), Name: v.show(id.Name)}
	e.object, e.summary = v.show(describe(id.String())), v.show(describe(v.general(id)))
	e.Description = verbs[action] + " " + e.object
	return e
}

func (v view) show(text string) string { return terminal.OneLine(mask.Apply(text, v.secrets)) }

func (v view) applied(change apply.Change) Effect {
	action := Change
	if change.Recreate {
		action = Recreate
	} else if change.Before == nil {
		action = Create
	}
	e := v.effect(action, change.ID, func(name string) string { return name })
	before, after := visible(change.Before, change.Recreate), visible(change.After, action != Change)
	rendered := visible(change.Rendered, true)
	if action == Change {
		paths := drift.Changed(before, after, drift.Bookkeeping)
		for _, path := range paths {
			e.Fields = append(e.Fields, v.show(path))
		}
		e.summary += ": " + messages.List(e.Fields, ", ")
		e.Description += ": " + v.show(messages.List(withoutNewMarks(change, paths), ", "))
	}
	if action == Create && change.After.GetLabels()[inventory.LabelUID] != "" {
		e.claimed = change.ID
	}
	redactor := redactor{secrets: v.secrets, outdated: v.outdated, secret: change.ID.GroupKind() == object.Secret}
	was, is := redactor.pair(before, after, rendered)
	e.Diff = unified(e.object, lines(was), lines(is))
	if action != Change {
		// The server gives each new object addresses and labels of its own.
		was, is = redactor.pair(nil, rendered, rendered)
	}
	e.digest = sha256.Sum256(object.Encode(v.edits(was, is)))
	return e
}

// withoutNewMarks sums up the marks that an adopted object gets, which would crowd its other changes out of a list.
func withoutNewMarks(change apply.Change, paths []string) []string {
	if change.Before.GetLabels()[inventory.LabelUID] != "" {
		return paths
	}
	summary := "becomes the instance's"
	if policy := change.After.GetAnnotations()[inventory.AnnotationDeletionPolicy]; policy != "" {
		summary += " with the policy " + policy
	}
	summedUp := drift.Bookkeeping.And(drift.Path("metadata", "annotations", inventory.AnnotationDeletionPolicy))
	return append([]string{summary}, drift.Changed(visible(change.Before, true), visible(change.After, true), summedUp)...)
}

// visible leaves out what no apply decides. The marks that any object gets are worth showing only on an existing one.
func visible(u *unstructured.Unstructured, fresh bool) map[string]any {
	if u == nil {
		return nil
	}
	u = u.DeepCopy()
	delete(u.Object, "status")
	for _, field := range []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"} {
		unstructured.RemoveNestedField(u.Object, "metadata", field)
	}
	// It repeats the object as it once was, with secrets that nothing here knows of.
	object.DropLastApplied(u)
	if len(u.GetAnnotations()) == 0 {
		u.SetAnnotations(nil)
	}
	if fresh {
		marks := metav1.ObjectMeta{Labels: u.GetLabels(), Annotations: u.GetAnnotations(), Finalizers: u.GetFinalizers()}
		inventory.Unmark(&marks)
		delete(marks.Annotations, inventory.AnnotationRef)
		u.SetLabels(marks.Labels)
		u.SetAnnotations(marks.Annotations)
		u.SetFinalizers(marks.Finalizers)
		metadata, _ := u.Object["metadata"].(map[string]any)
		maps.DeleteFunc(metadata, func(_ string, value any) bool { return len(object.Encode(value)) == len("{}") })
	}
	return u.Object
}

func lines(tree any) []string {
	if tree == nil {
		return nil
	}
	text, _ := yamltext.Marshal(tree) // It is made of JSON's types.
	return slices.Collect(strings.Lines(string(text)))
}

func unified(name string, before, after []string) string {
	text, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{ // Writing to memory cannot fail.
		A: before, B: after, FromFile: name + " (live)", ToFile: name + " (merged)", Context: 3,
	})
	return text
}

// general names an object as it would be named for any instance. It masks the name first, since a placeholder could break up a secret.
func (v view) general(id object.ID) string {
	if id.Namespace == v.instance.Namespace {
		id.Namespace = ""
	}
	id.Namespace, id.Name = v.generalise(v.show(id.Namespace)), v.generalise(v.show(id.Name))
	return id.String()
}

// generalise puts placeholders where the instance's namespace and name stand as words of a text.
func (v view) generalise(text string) string {
	if !strings.Contains(text, v.instance.Name) && !strings.Contains(text, v.instance.Namespace) {
		return text
	}
	words := regexp.MustCompile(fmt.Sprintf(`\b(%s|%s)\b`, regexp.QuoteMeta(v.instance.Namespace), regexp.QuoteMeta(v.instance.Name)))
	words.Longest()
	return words.ReplaceAllStringFunc(text, func(word string) string {
		if word == v.instance.Namespace {
			return "<namespace>"
		}
		return "<instance>"
	})
}

// edits reduces two trees to the places where they differ, with the values there generalised.
func (v view) edits(before, after any) any {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	was, is := entries(before), entries(after)
	if was == nil && is == nil {
		return []string{v.generalise(string(object.Encode(before))), v.generalise(string(object.Encode(after)))}
	}
	found := map[string]any{}
	for key := range sets.KeySet(was).Union(sets.KeySet(is)) {
		if edit := v.edits(was[key], is[key]); edit != nil {
			found[key] = edit
		}
	}
	return found
}
