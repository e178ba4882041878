// Package render turns a template and its parameters into Kubernetes objects. Go can neither
// interrupt a template nor survive running out of memory, so a Pool renders in worker processes.
package render

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/pkg/render/generated"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	"github.com/templateoperator/template-operator/pkg/status/fields"
)

// Instance is what a template sees as .instance.
type Instance struct {
	Name, Namespace string
	Labels          map[string]string
}

// Mode says how much of a render to do.
type Mode int

const (
	// Full renders for a real instance.
	Full Mode = iota
	// DryRun tolerates missing labels and annotations. Its result is empty when the template cannot get
	// to its end without a label's real value.
	DryRun
	// ParseOnly checks the template's syntax and function names. Its result is empty.
	ParseOnly
)

// Request holds everything that a render depends on.
type Request struct {
	// Body is the Go template. With Helm it renders the chart's values, and may be empty.
	Body string
	// Helm, if set, is the chart to render. ParseOnly checks Body and its patches, and needs no archive.
	Helm *Helm
	// Lookup answers a chart's lookup with the JSON of an object or a list, or with nothing if there
	// is none. It runs in this process, and is no part of what makes two requests equal. If it is
	// nil, or in a dry run, lookup finds nothing.
	Lookup func(context.Context, Query) ([]byte, error)
	// History says which revision a chart has with these Inputs of a Result. It runs in this process, at any
	// time, and only for a chart that may read the revision. If it is nil, the chart is rendered as an install.
	History func(inputs string) History
	// RootParameters gives Body the parameters as its dot, and no .instance.
	RootParameters bool
	// Parameters holds values of type string, bool, int64, float64, nil, []any and map[string]any.
	Parameters map[string]any
	Instance   Instance
	// Namespace, if set, is the instance's. Body and each patch get as .namespace the parts that they read.
	Namespace *reads.Namespace
	Mode      Mode
	// Untrusted names the parameters whose line breaks may not change the structure of the output.
	// With Helm they may not hold {{ either.
	Untrusted []string
	// Aliases gives the parameters' names by their former ones.
	Aliases map[string]string
	// Generated is the record from an earlier Result, or nil.
	Generated []byte
	// Live, if set, holds the values that new ones must not overwrite. It must not be changed afterwards.
	Live *Live
	// Rotation discards the record when it is not empty and differs from the one recorded.
	Rotation string
	// Nonce keeps apart requests that are otherwise equal, so that they share no generated values.
	Nonce string
	// Fields, if set, is evaluated instead of a template, and the other inputs are not used.
	Fields *fields.Input

	// Requester, if set, names the caller. Each request withdraws that caller's previous one.
	Requester string
	// First puts the request ahead of the tenant's other requests, which may be those of a whole rollout.
	First bool
}

// Result is a finished render. It may be shared, and must not be changed.
type Result struct {
	// Generated is the record to send with the next request: nil when there is nothing to
	// remember, and equal to the request's when nothing changed.
	Generated []byte
	// Changes says how Generated differs from the request's record. It means nothing if the two are equal.
	Changes
	// Conflicts holds the keys of the request's Live that the documents would overwrite with a new value.
	Conflicts []SecretKey
	// Fields answers a request for Fields.
	Fields *fields.Output
	// Inputs is an unkeyed digest of a chart, its values, the release name and the rotation. A restart, lookups
	// and discovery do not change it. The values may be secret, so hash it with a key before showing it.
	Inputs string
	// Revision is that of the chart's release, or 0 if the chart cannot read it. After a restore it may differ
	// from what the request's History says.
	Revision int32
	// Warnings says what was changed in a chart's output, or left out of it.
	Warnings []string

	documents []document
	hooks     []hook
	crds      []crdFile
	weight    int64
}

// Changes holds what a render has done to a record that could change a live value unasked.
type Changes struct {
	// HasNewValues says that a call which the record did not know has got a value.
	HasNewValues bool `json:"hasNewValues,omitempty"`
	// Moved holds the values that went to an edited call.
	Moved []generated.Value `json:"moved,omitempty"`
}

// document is an object as compact JSON, which takes a fraction of the memory of its maps.
type document struct {
	File   string          `json:"file,omitempty"`
	Number int             `json:"number"`
	Line   int             `json:"line"`
	Object json.RawMessage `json:"object"`
}

type hook struct {
	document
	Events         []string `json:"events"`
	DeletePolicies []string `json:"deletePolicies,omitempty"`
	Weight         int      `json:"weight,omitempty"`
	Dropped        bool     `json:"dropped,omitempty"`
}

func (d document) decode() (manifest.Document, error) {
	decoded := manifest.Document{File: d.File, Number: d.Number, Line: d.Line, Object: &unstructured.Unstructured{}}
	// Unlike encoding/json, this decodes integers as int64, which is what unstructured objects hold.
	if err := utiljson.Unmarshal(d.Object, &decoded.Object.Object); err != nil {
		return decoded, fmt.Errorf("decoding rendered %s: %w", decoded.Position(), err)
	}
	return decoded, nil
}

// Documents returns a fresh copy of the rendered objects, without a chart's hooks and crds/.
func (r *Result) Documents() (documents []manifest.Document, err error) {
	documents = make([]manifest.Document, len(r.documents))
	for i, d := range r.documents {
		if documents[i], err = d.decode(); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// Hooks returns a fresh copy of all of a chart's hooks, the dropped ones too, in Helm's order of running.
func (r *Result) Hooks() ([]Hook, error) {
	hooks := make([]Hook, len(r.hooks))
	for i, h := range r.hooks {
		decoded, err := h.decode()
		if err != nil {
			return nil, err
		}
		hooks[i] = Hook{
			Document: decoded, Events: slices.Clone(h.Events), DeletePolicies: slices.Clone(h.DeletePolicies), Weight: h.Weight, Dropped: h.Dropped,
		}
	}
	return hooks, nil
}

// GeneratedValues returns the random strings, hashes, certificates and keys in a record, and none
// of its numbers or times. Of a stored render it returns the data of its Secrets, and what lookup read
// from others. An unreadable record has none.
func GeneratedValues(record []byte) []string {
	return generated.Strings(record)
}
