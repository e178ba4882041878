package diff

import (
	"crypto/sha256"
	"encoding/json"
	"io"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// formatVersion changes only if a field of the JSON goes, or gets another meaning.
const formatVersion = 1

// Report is the whole result of a diff, from which both the text and the JSON are written. It holds only text that is fit
// to be shown. docs/diff-in-ci.md describes the fields.
type Report struct {
	FormatVersion int  `json:"formatVersion"`
	WouldChange   bool `json:"wouldChange"`
	WouldFail     bool `json:"wouldFail"`
	// Failures holds what makes WouldFail true.
	Failures  list[ObjectFailure] `json:"failures"`
	Templates list[*Template]     `json:"templates"`
	Sets      list[*Set]          `json:"sets"`
	Instances list[*Instance]     `json:"instances"`
	// Warnings holds those that belong to no one instance or set.
	Warnings list[string] `json:"warnings"`
	// Errors says why the report is incomplete.
	Errors list[string] `json:"errors"`
}

// WriteJSON writes the report, with the error that the command ends on, if any. With summaryOnly it drops the objects' diffs.
func (r *Report) WriteJSON(out io.Writer, summaryOnly bool, err error) error {
	r.FormatVersion = formatVersion
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			r.Errors = append(r.Errors, terminal.OneLine(line))
		}
	}
	if summaryOnly {
		for _, instance := range r.Instances {
			for i := range instance.Objects {
				instance.Objects[i].Diff = ""
			}
		}
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "    ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// list is never null in JSON, so that a script can always iterate over it.
type list[T any] []T

func (l list[T]) MarshalJSON() ([]byte, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(append([]T{}, l...))
	return []byte(text.String()), err
}

// Name is that of a Template, a set or an instance.
type Name struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func nameOf(o client.Object) Name { return Name(client.ObjectKeyFromObject(o)) }

func (n Name) key() client.ObjectKey { return client.ObjectKey(n) }
func (n Name) String() string        { return n.key().String() }

// Failure is what a condition would report.
type Failure struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func newFailure(reason, message string) *Failure {
	return &Failure{Reason: reason, Message: terminal.OneLine(message)}
}

// text is empty for a nil Failure.
func (f *Failure) text() string {
	if f == nil {
		return ""
	}
	return f.Reason + ": " + f.Message
}

// ObjectFailure is the failure of a Template, a set, an instance or a typed object.
type ObjectFailure struct {
	Kind string `json:"kind"`
	Name
	Failure
}

// Edit is how an object in the files differs from the live one.
type Edit struct {
	New    bool         `json:"new"`
	Fields list[string] `json:"fields"`
}

func (e Edit) differs() bool { return e.New || len(e.Fields) > 0 }

// Template is one in the files.
type Template struct {
	Name
	Edit          Edit     `json:"edit"`
	Failure       *Failure `json:"failure,omitempty"`
	InstanceCount int      `json:"instanceCount"`
	Rollout       *Rollout `json:"rollout,omitempty"`
	CRD           *CRD     `json:"crd,omitempty"`

	// instances leaves out those that are shown with a set.
	instances []*Instance
}

// CRD is what would happen to that of the kind which a Template publishes.
type CRD struct {
	Name string `json:"name"`
	// Action is Create, Change or Keep.
	Action Action `json:"action"`
	// Added and Removed hold the paths of the fields that a Change adds and removes.
	Added   list[string] `json:"added"`
	Removed list[string] `json:"removed"`
	Failure *Failure     `json:"failure,omitempty"`
}

// TypedObject names the object that an instance is for.
type TypedObject struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name
}

// Set is one in the files.
type Set struct {
	Name
	Template Name     `json:"template"`
	Edit     Edit     `json:"edit"`
	Failure  *Failure `json:"failure,omitempty"`
	// Deleting says that it is being deleted, and so selects nothing.
	Deleting   bool               `json:"deleting"`
	Selected   int                `json:"selected"`
	Namespaces list[SetNamespace] `json:"namespaces"`
	Rollout    *Rollout           `json:"rollout,omitempty"`
	Warnings   list[string]       `json:"warnings"`

	// instances holds those of its own that were compared.
	instances []*Instance
}

// SetNamespace is what a set would do in one namespace.
type SetNamespace struct {
	Name    string    `json:"name"`
	Action  SetAction `json:"action"`
	Failure *Failure  `json:"failure,omitempty"`
}

// SetAction is what a set would do in a namespace.
type SetAction string

// The actions of a set. setActionTexts says what they mean.
const (
	SetJoin     SetAction = "Join"
	SetTakeOver SetAction = "TakeOver"
	SetRejoin   SetAction = "Rejoin"
	SetConflict SetAction = "Conflict"
	SetUpdate   SetAction = "Update"
	SetRepair   SetAction = "Repair"
	SetDelete   SetAction = "Delete"
	SetOrphan   SetAction = "Orphan"
	SetBlocked  SetAction = "Blocked"
	SetKeep     SetAction = "Keep"
)

// Instance is what would happen to one instance.
type Instance struct {
	Name
	Template Name `json:"template"`
	// TypedObject is nil unless the instance is for one.
	TypedObject *TypedObject `json:"typedObject,omitempty"`
	// Set is nil unless a set in the files keeps the instance or lets go of it, and Edit unless it or its typed object is in the files.
	Set     *Name   `json:"set,omitempty"`
	Edit    *Edit   `json:"edit,omitempty"`
	Outcome Outcome `json:"outcome"`
	// IdleReason is one of the keys of whyIdle, for the outcome Idle.
	IdleReason string `json:"idleReason,omitempty"`
	// Notes says why it is held or idle.
	Notes   list[string] `json:"notes"`
	Failure *Failure     `json:"failure,omitempty"`
	// Error says why it could not be compared.
	Error    string       `json:"error,omitempty"`
	Objects  list[Effect] `json:"objects"`
	Warnings list[string] `json:"warnings"`

	// inFleet says that it was compared as one of the instances of a Template in the files.
	inFleet bool
	// chartDigest is what the repository serves now, which the manager may not have seen yet.
	chartDigest string
}

// subject returns the kind and the name by which users know the instance.
func (i *Instance) subject() (kind string, name Name) {
	if i.TypedObject != nil {
		return i.TypedObject.Kind, i.TypedObject.Name
	}
	return "TemplateInstance", i.Name
}

func (i *Instance) title() string {
	kind, name := i.subject()
	return kind + " " + name.String()
}

// label is for a list, where only a typed object needs its kind.
func (i *Instance) label() string {
	if i.TypedObject != nil {
		return i.title()
	}
	return i.String()
}

func (i *Instance) view() view {
	_, name := i.subject()
	return view{instance: name.key()}
}

// Outcome sums up what would happen to an instance.
type Outcome string

// The outcomes. outcomeTexts says what they mean.
const (
	Unchanged   Outcome = "Unchanged"
	Changed     Outcome = "Changed"
	Recovered   Outcome = "Recovered"
	Failed      Outcome = "Failed"
	StillFailed Outcome = "StillFailed"
	Idle        Outcome = "Idle"
	Deleted     Outcome = "Deleted"
	NotCompared Outcome = "NotCompared"
)

// Effect is what would happen to one object.
type Effect struct {
	Action    Action `json:"action"`
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Fields holds the paths that change in an existing object.
	Fields list[string] `json:"fields"`
	// Description is the effect's line in the text.
	Description string `json:"description"`
	// Diff is empty unless the object is applied.
	Diff string `json:"diff,omitempty"`

	// object is the Description without its verb and its fields.
	object string
	// claimed is set if the instance would create the object as its own, which a chart's CRD is not.
	claimed object.ID
	// summary is the same for instances that differ only in name and namespace, and so is digest if
	// the values are the same too.
	summary string
	digest  [sha256.Size]byte
}

// Action is what would be done to an object.
type Action string

// The actions on an object.
const (
	Create                Action = "Create"
	Change                Action = "Change"
	Recreate              Action = "Recreate"
	RunHook               Action = "RunHook"
	Prune                 Action = "Prune"
	PruneBlocked          Action = "PruneBlocked"
	Delete                Action = "Delete"
	Release               Action = "Release"
	ReplaceGeneratedValue Action = "ReplaceGeneratedValue"
	DropGeneratedValue    Action = "DropGeneratedValue"
	// Keep is only for a CRD.
	Keep Action = "Keep"
)

// Rollout is the order in which instances would move.
type Rollout struct {
	// MaxUnavailable is 0 if a whole wave moves at once.
	MaxUnavailable int    `json:"maxUnavailable,omitempty"`
	Paused         bool   `json:"paused"`
	Halted         bool   `json:"halted"`
	Waves          []Wave `json:"waves"`
}

// Wave is one wave of a rollout.
type Wave struct {
	// Number counts from 1. The instances that are unwell since the last rollout go first, as 0.
	Number int `json:"number"`
	// Selector is empty for those, and for the instances that no wave selects.
	Selector  string `json:"selector,omitempty"`
	Instances []Name `json:"instances"`
}
