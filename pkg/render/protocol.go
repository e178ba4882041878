package render

import (
	"encoding/binary"
	"encoding/json"
	"io"

	"github.com/templateoperator/template-operator/pkg/status/fields"
)

// message is one frame between a pool and a worker: a 4-byte length, then JSON with one field set. A worker first
// sends Ready, then responds to each Work with a Reply. In between it may send a Question, and wait for the
// Answer.
type message struct {
	Ready    bool      `json:"ready,omitempty"`
	Work     *workItem `json:"work,omitempty"`
	Reply    *reply    `json:"reply,omitempty"`
	Question *question `json:"question,omitempty"`
	Answer   *answer   `json:"answer,omitempty"`
}

// question asks the manager for the chart's archive, for the cluster's API versions, for the History of some
// inputs, or else for a lookup.
type question struct {
	Archive     bool   `json:"archive,omitempty"`
	APIVersions bool   `json:"apiVersions,omitempty"`
	History     string `json:"history,omitempty"`
	Lookup      Query  `json:"lookup,omitzero"`
}

type answer struct {
	Data    []byte   `json:"data,omitempty"`
	Failure *failure `json:"failure,omitempty"`
}

// asker is how a render reaches the process that made the request.
type asker func(question) ([]byte, error)

type workItem struct {
	Task   *task  `json:"task"`
	Limits Limits `json:"limits"`
}

type reply struct {
	Documents []document     `json:"documents,omitempty"`
	Hooks     []hook         `json:"hooks,omitempty"`
	CRDs      []crdFile      `json:"crds,omitempty"`
	Warnings  []string       `json:"warnings,omitempty"`
	Inputs    string         `json:"inputs,omitempty"`
	Revision  int32          `json:"revision,omitempty"`
	Generated []byte         `json:"generated,omitempty"`
	Changes   Changes        `json:"changes,omitzero"`
	Conflicts []SecretKey    `json:"conflicts,omitempty"`
	Fields    *fields.Output `json:"fields,omitempty"`
	Failure   *failure       `json:"failure,omitempty"`
	// Retire asks for the worker to be replaced.
	Retire bool `json:"retire,omitempty"`
}

func newReply(result *Result, err error) *reply {
	if err != nil {
		return &reply{Failure: asFailure(err)}
	}
	return &reply{
		Documents: result.documents, Hooks: result.hooks, CRDs: result.crds,
		Warnings: result.Warnings, Inputs: result.Inputs, Revision: result.Revision, Generated: result.Generated, Fields: result.Fields,
		Changes: result.Changes, Conflicts: result.Conflicts,
	}
}

func (r *reply) outcome() (*Result, error) {
	if r.Failure != nil {
		return nil, r.Failure
	}
	result := &Result{
		documents: r.Documents, hooks: r.Hooks, crds: r.CRDs,
		Warnings: r.Warnings, Inputs: r.Inputs, Revision: r.Revision, Generated: r.Generated, Fields: r.Fields,
		Changes: r.Changes, Conflicts: r.Conflicts,
	}
	result.weight = result.weigh()
	return result, nil
}

func send(w io.Writer, m message) error {
	body, err := compactJSON(m)
	if err != nil {
		return err
	}
	if err := binary.Write(w, binary.BigEndian, uint32(len(body))); err != nil {
		return err
	}
	_, err = w.Write(body)
	return err
}

func receive(r io.Reader) (message, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return message{}, err
	}
	// Reading as the bytes arrive keeps stray output from being taken for a huge length.
	body, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err != nil {
		return message{}, err
	}
	var m message
	err = json.Unmarshal(body, &m)
	return m, err
}
