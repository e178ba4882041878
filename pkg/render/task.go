package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/templateoperator/template-operator/pkg/render/patch"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	"github.com/templateoperator/template-operator/pkg/status/fields"
)

// task is a snapshot of a Request. Equal requests give equal JSON.
type task struct {
	Inputs    inputs        `json:"inputs"`
	Mode      Mode          `json:"mode,omitempty"`
	Untrusted []string      `json:"untrusted,omitempty"`
	Generated []byte        `json:"generated,omitempty"`
	Live      *Live         `json:"live,omitempty"`
	Rotation  string        `json:"rotation,omitempty"`
	Nonce     string        `json:"nonce,omitempty"`
	Fields    *fields.Input `json:"fields,omitempty"`
	Chart     *chartTask    `json:"chart,omitempty"`
	Patches   []patch.Spec  `json:"patches,omitempty"`
	// PatchNamespaces holds .namespace for each patch. Like the patches, it is no part of the inputs.
	PatchNamespaces []*reads.Namespace `json:"patchNamespaces,omitempty"`
	Aliases         map[string]string  `json:"aliases,omitempty"`

	// fixedTime is set only by a test worker, and is never sent.
	fixedTime time.Time
}

// inputs is what a template can read. Stored records hold its digest, so changing its JSON would give the function
// now a new value in every instance.
type inputs struct {
	Body       string            `json:"body"`
	Parameters value             `json:"parameters"`
	Name       string            `json:"name"`
	Namespace  string            `json:"namespace"`
	Labels     map[string]string `json:"labels,omitempty"`
	Root       bool              `json:"root,omitempty"`
	// OwnNamespace is nil unless Body reads .namespace.
	OwnNamespace *reads.Namespace `json:"ownNamespace,omitempty"`
}

// value is a parameter value. Plain JSON would turn 1.0 into an integer and damage binary strings.
type value struct {
	Type  valueType `json:"t,omitempty"`
	Key   []byte    `json:"k,omitempty"`
	Text  []byte    `json:"s,omitempty"`
	Int   int64     `json:"i,omitempty"`
	Float uint64    `json:"f,omitempty"`
	Bool  bool      `json:"b,omitempty"`
	Items []value   `json:"v,omitempty"`
}

type valueType int

const (
	typeNull valueType = iota
	typeString
	typeInt
	typeFloat
	typeBool
	typeList
	typeMap
)

type digest [sha256.Size]byte

func newTask(req Request) (*task, error) {
	parameters, err := pack(req.Parameters)
	if err != nil {
		return nil, fmt.Errorf("parameter %w", err)
	}
	t := &task{
		Inputs: inputs{
			Body: req.Body, Parameters: parameters, Root: req.RootParameters,
			Name: req.Instance.Name, Namespace: req.Instance.Namespace, Labels: maps.Clone(req.Instance.Labels),
			OwnNamespace: req.namespaceFor(req.Body),
		},
		Mode:      req.Mode,
		Untrusted: slices.Sorted(slices.Values(req.Untrusted)),
		Aliases:   maps.Clone(req.Aliases),
		Generated: slices.Clone(req.Generated),
		Live:      req.Live,
		Rotation:  req.Rotation,
		Nonce:     req.Nonce,
		Fields:    req.Fields,
	}
	if req.Helm != nil {
		t.Patches = req.Helm.Patches
		for _, p := range t.Patches {
			t.PatchNamespaces = append(t.PatchNamespaces, req.namespaceFor(p.Template))
		}
	}
	if req.Helm != nil && req.Mode != ParseOnly {
		t.Chart = newChartTask(req)
	}
	return t, nil
}

// namespaceFor returns what one of the request's templates sees as .namespace.
func (r Request) namespaceFor(body string) *reads.Namespace {
	if r.Namespace == nil || r.Mode == ParseOnly {
		return nil
	}
	return reads.Of(body, func() map[string]any { return r.Parameters }).Select(r.Namespace)
}

// slot identifies a series of renders in which each replaces the previous one, such as those of one instance's
// objects. The zero value means that a render is in no series.
type slot struct {
	nonce, namespace, engine string
}

func (t *task) slot() slot {
	if t.Nonce == "" {
		return slot{}
	}
	return slot{t.Nonce, t.Inputs.Namespace, t.engine()}
}

var templateHashSeed = maphash.MakeSeed()

func (t *task) templateHash() uint64 {
	parts := [3]string{t.Inputs.Body}
	if t.Chart != nil {
		parts[1] = t.Chart.Digest
	}
	for _, p := range t.Patches {
		parts[2] += p.Template
	}
	return maphash.Comparable(templateHashSeed, parts)
}

// engine names what runs the task, for metrics.
func (t *task) engine() string {
	switch {
	case t.Fields != nil:
		return "fields"
	case t.Chart == nil:
		return "gotemplate"
	case t.Chart.V4:
		return "helm4"
	}
	return "helm3"
}

func digestOf[T task | inputs](v *T) digest {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(v) // Both types always encode, and a hash takes every write.
	return digest(hash.Sum(nil))
}

func pack(v any) (value, error) {
	switch v := v.(type) {
	case nil:
		return value{}, nil
	case string:
		return value{Type: typeString, Text: []byte(v)}, nil
	case int:
		return value{Type: typeInt, Int: int64(v)}, nil
	case int64:
		return value{Type: typeInt, Int: v}, nil
	case float64:
		return value{Type: typeFloat, Float: math.Float64bits(v)}, nil
	case bool:
		return value{Type: typeBool, Bool: v}, nil
	case []any:
		list := value{Type: typeList, Items: make([]value, len(v))}
		for i := range v {
			var err error
			if list.Items[i], err = pack(v[i]); err != nil {
				return value{}, err
			}
		}
		return list, nil
	case map[string]any:
		object := value{Type: typeMap, Items: make([]value, 0, len(v))}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			item, err := pack(v[key])
			if err != nil {
				return value{}, fmt.Errorf("%q: %w", key, err)
			}
			item.Key = []byte(key)
			object.Items = append(object.Items, item)
		}
		return object, nil
	default:
		return value{}, fmt.Errorf("a value of type %T cannot be given to a template", v)
	}
}

func (v value) unpack() any {
	switch v.Type {
	case typeString:
		return string(v.Text)
	case typeInt:
		return v.Int
	case typeFloat:
		return math.Float64frombits(v.Float)
	case typeBool:
		return v.Bool
	case typeList:
		list := make([]any, len(v.Items))
		for i, item := range v.Items {
			list[i] = item.unpack()
		}
		return list
	case typeMap:
		return v.unpackMap()
	default:
		return nil
	}
}

func (v value) unpackMap() map[string]any {
	object := make(map[string]any, len(v.Items))
	for _, item := range v.Items {
		object[string(item.Key)] = item.unpack()
	}
	return object
}
