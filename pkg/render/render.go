// Package render turns a template and its parameters into Kubernetes objects. Go can neither
// interrupt a template nor survive running out of memory, so a Pool renders in worker processes.
package render

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/pkg/manifest"
	"github.com/templateoperator/template-operator/pkg/outputs/declared"
	"github.com/templateoperator/template-operator/pkg/render/generated"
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
	// DryRun tolerates missing instance labels. Its result is empty when the template cannot get
	// to its end without a label's real value.
	DryRun
	// ParseOnly checks the template's syntax and function names. Its result is empty.
	ParseOnly
)

// Request holds everything that a render depends on.
type Request struct {
	// Body is the Go template.
	Body string
	// Parameters holds values of type string, bool, int64, float64, nil, []any and map[string]any.
	Parameters map[string]any
	Instance   Instance
	Mode       Mode
	// Untrusted names the parameters whose line breaks may not change the structure of the output.
	Untrusted []string
	// Generated is the record from an earlier Result, or nil.
	Generated []byte
	// Rotation discards the record when it is not empty and differs from the one recorded.
	Rotation string
	// Nonce keeps apart requests that are otherwise equal, so that they share no generated values.
	Nonce string
	// Fields, if set, is evaluated instead of a template, and the other inputs are not used.
	Fields *declared.Input
}

// Result is a finished render. It may be shared, and must not be changed.
type Result struct {
	// Generated is the record to send with the next request: nil when there is nothing to
	// remember, and equal to the request's when nothing changed.
	Generated []byte
	// Fields answers a request for Fields.
	Fields *declared.Output

	documents []document
}

// document is an object as compact JSON, which takes a fraction of the memory of its maps.
type document struct {
	Number int             `json:"number"`
	Line   int             `json:"line"`
	Object json.RawMessage `json:"object"`
}

// Documents returns a fresh copy of the rendered objects.
func (r *Result) Documents() ([]manifest.Document, error) {
	documents := make([]manifest.Document, len(r.documents))
	for i, d := range r.documents {
		object := &unstructured.Unstructured{}
		if err := utiljson.Unmarshal(d.Object, &object.Object); err != nil {
			return nil, fmt.Errorf("decoding rendered document %d: %w", d.Number, err)
		}
		documents[i] = manifest.Document{Number: d.Number, Line: d.Line, Object: object}
	}
	return documents, nil
}

// GeneratedValues returns the random strings, hashes, certificates and keys in a record, and none
// of its numbers or times. An unreadable record has none.
func GeneratedValues(record []byte) []string {
	return generated.Strings(record)
}
