package render

import (
	"encoding/binary"
	"encoding/json"
	"io"

	"github.com/templateoperator/template-operator/pkg/outputs/declared"
)

// message is one frame between a pool and a worker: a 4-byte length, then JSON with one field set.
// A worker opens with Ready, then answers each Order with a Reply. Each side reads in a loop and
// acts on the fields that it knows, so an exchange in the middle of a render is one more field.
type message struct {
	Ready bool   `json:"ready,omitempty"`
	Order *order `json:"order,omitempty"`
	Reply *reply `json:"reply,omitempty"`
}

type order struct {
	Task   *task  `json:"task"`
	Limits Limits `json:"limits"`
}

type reply struct {
	Documents []document       `json:"documents,omitempty"`
	Generated []byte           `json:"generated,omitempty"`
	Fields    *declared.Output `json:"fields,omitempty"`
	Failure   *failure         `json:"failure,omitempty"`
	// Retire asks for the worker to be replaced.
	Retire bool `json:"retire,omitempty"`
}

func newReply(result *Result, err error) *reply {
	if err != nil {
		return &reply{Failure: asFailure(err)}
	}
	return &reply{Documents: result.documents, Generated: result.Generated, Fields: result.Fields}
}

func (r *reply) outcome() (*Result, error) {
	if r.Failure != nil {
		return nil, r.Failure
	}
	return &Result{Generated: r.Generated, Fields: r.Fields, documents: r.Documents}, nil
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
