package rollout

import (
	"fmt"
	"slices"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// A Template's instances fall into groups, each with a revision to reach and a rollout of its own: one for each earlier
// version that is pinned, and one for all the rest. The code names a group by that earlier version, or "".

// EarlierVersion returns the version that a reference is pinned to, or "" if it follows the Template as it is now.
func EarlierVersion(template *v2alpha1.Template, ref v2alpha1.TemplateReference) string {
	if pin := ref.Pin(template); pin != template.Spec.Version {
		return pin
	}
	return ""
}

// StatusOf returns where the rollout of a group stands. A version that has just become an earlier one goes on from the
// Template's own rollout, which its instances were part of.
func StatusOf(template *v2alpha1.Template, earlier string) *v2alpha1.RolloutStatus {
	versions := template.Status.Versions
	if i := slices.IndexFunc(versions, func(v v2alpha1.VersionStatus) bool { return v.Version == earlier && v.Rollout != nil }); i >= 0 {
		return versions[i].Rollout
	}
	return template.Status.Rollout
}

// Unfinished returns the rollout that a pin's version left unfinished as an earlier one, if that version is now the Template's
// own again. The Template's rollouts have completed meanwhile without its instances, so their numbers would hide those that it broke.
func Unfinished(template *v2alpha1.Template, ref v2alpha1.TemplateReference) *v2alpha1.RolloutStatus {
	own, left := template.Status.Rollout, StatusOf(template, template.Spec.Version)
	if own == nil || ref.Pin(template) != template.Spec.Version || left.CompleteNumber >= min(left.Number, own.CompleteNumber) {
		return nil
	}
	return left
}

// PinsChanged reports whether a change of a Template's status leads a pin to an earlier version elsewhere.
func PinsChanged(before, after *v2alpha1.Template) bool {
	return slices.ContainsFunc(after.Status.Versions, func(now v2alpha1.VersionStatus) bool {
		return now.Version != after.Spec.Version && !slices.ContainsFunc(before.Status.Versions, func(then v2alpha1.VersionStatus) bool {
			return then.Version == now.Version && then.Revision == now.Revision
		})
	})
}

// VersionError says that a pin leads to no revision.
type VersionError struct {
	Template *v2alpha1.Template
	Version  string
	// Known lists the versions that can be pinned. If it has Version, the stored revision is lost.
	Known []string
}

func (e *VersionError) Error() string {
	const (
		// Without the pause, the instances that have no pin would go back to that version too.
		republish = "ask its publisher to publish that again with spec.rollout.paused set"
		// Nothing tells a mistyped version from one that went with an earlier Template of this name.
		keepLost = "to stay on a version that it once had, " + republish
	)
	key := client.ObjectKeyFromObject(e.Template)
	if slices.Contains(e.Known, e.Version) {
		return fmt.Sprintf("the stored revision of version %q of Template %s is lost; %s, or change spec.templateRef.version", e.Version, key, republish)
	}
	if len(e.Known) == 0 {
		return fmt.Sprintf("Template %s has no version %q, nor any other; remove spec.templateRef.version; %s", key, e.Version, keepLost)
	}
	// A long list is cut, so the newest go first.
	quoted := make([]string, len(e.Known))
	for i, version := range e.Known {
		quoted[len(quoted)-1-i] = strconv.Quote(version)
	}
	return fmt.Sprintf("Template %s has no version %q; set spec.templateRef.version to one of %s, or remove it; %s",
		key, e.Version, messages.List(quoted, ", "), keepLost)
}

// CheckRetired returns a warning if a reference's pin no longer holds.
func CheckRetired(template *v2alpha1.Template, ref v2alpha1.TemplateReference) error {
	if !template.Spec.Retires(ref.Version) {
		return nil
	}
	return fmt.Errorf("version %q of Template %s is retired, so the pin has no effect and the Template is followed as it is now; "+
		"change or remove spec.templateRef.version", ref.Version, client.ObjectKeyFromObject(template))
}

// Target returns the revision that a reference leads to, or a *VersionError.
func (s *Store) Target(template *v2alpha1.Template, ref v2alpha1.TemplateReference) (*Revision, error) {
	earlier := EarlierVersion(template, ref)
	if earlier == "" {
		return s.Current(template), nil
	}
	return s.History(template).revisionFor(template, earlier, s.Get)
}

// Pinned returns the Template as of the version that a reference leads to, or a *VersionError. Like Effective, it
// remembers nothing.
func (s *Store) Pinned(template *v2alpha1.Template, ref v2alpha1.TemplateReference) (*v2alpha1.Template, error) {
	earlier := EarlierVersion(template, ref)
	if earlier == "" {
		return template, nil
	}
	revision, err := History(template.Status.History).revisionFor(template, earlier, s.read)
	if err != nil {
		return nil, err
	}
	return revision.Overlay(template), nil
}

func (h History) revisionFor(template *v2alpha1.Template, version string, find func(*v2alpha1.Template, string) *Revision) (*Revision, error) {
	if entry := h.Newest(version); entry != nil {
		if revision := find(template, entry.Revision); revision != nil {
			return revision, nil
		}
	}
	if current := template.Spec.Version; current != "" {
		// The status may not list it yet.
		h = append(slices.Clone(h), v2alpha1.PublishedRevision{Version: current})
	}
	return nil, &VersionError{Template: template, Version: version, Known: h.Versions(template)}
}

// Repinned reports whether an instance is on another version than it asks for, by an edit of its own: it has a pin, or
// has removed one. A pin that is retired is no such edit, since it moves a whole fleet.
func Repinned(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance) bool {
	on, ref := instance.Status.Revision, instance.Spec.TemplateRef
	switch {
	case on == nil:
		return false
	case ref.Version == "":
		return on.Pinned && on.Version != template.Spec.Version
	}
	return ref.Pin(template) != "" && on.Version != ref.Version
}
