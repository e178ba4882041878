package gotemplate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"text/template/parse"
	"time"
	"unicode/utf8"

	"github.com/templateoperator/template-operator/pkg/render/generated"
)

const rememberName = "remember"

// These stand in for remember, so that its value is worked out only while the name has none.
const (
	hookRecall = hookPrefix + "Recall"
	hookName   = hookPrefix + "Name"
	hookUnwrap = hookPrefix + "Unwrap"
)

// The types of a named value that JSON alone would lose. Records hold these names.
const (
	typeCertificate = "certificate"
	typeBinary      = "binary"
)

// misusedRemember is what remains of a call that rewriteRemember could not read.
func misusedRemember(...any) (any, error) {
	return nil, errors.New(`it takes a name and a value, as in remember "db" (randAlphaNum 24)`)
}

// rewriteRemember turns each remember NAME VALUE in a pipeline into unwrap (or (recall NAME) (name VALUE)).
func (e *execution) rewriteRemember(pipe *parse.PipeNode) {
	for i := 0; i < len(pipe.Cmds); i++ {
		args, at := pipe.Cmds[i].Args, pipe.Cmds[i].Pos
		if function, ok := args[0].(*parse.IdentifierNode); !ok || function.Ident != rememberName {
			continue
		}
		if i > 0 {
			args = append(slices.Clip(args), &parse.PipeNode{NodeType: parse.NodePipe, Pos: at, Cmds: slices.Clone(pipe.Cmds[:i])})
		}
		if len(args) != 3 {
			continue
		}
		if literal, ok := args[1].(*parse.StringNode); ok {
			e.in.Store.DeclareName(literal.Text)
		} else {
			e.in.Store.DeclareAnyName()
		}
		call := func(name string, args ...parse.Node) *parse.PipeNode {
			command := hookCommand(at, name)
			command.Args = append(command.Args, args...)
			return &parse.PipeNode{NodeType: parse.NodePipe, Pos: at, Cmds: []*parse.CommandNode{command}}
		}
		lazy := call(hookUnwrap, call("or", call(hookRecall, args[1]), call(hookName, args[2])))
		pipe.Cmds, i = append(lazy.Cmds, pipe.Cmds[i+1:]...), 0
	}
}

// recall returns a list of the value that has a name. Without one the list is empty, and nameValue is called next.
func (e *execution) recall(name string) ([]any, error) {
	if name == "" {
		return nil, errors.New("remember needs a name that is not empty")
	}
	if slices.Contains(e.naming, name) {
		return nil, fmt.Errorf("remember %q is used in its own value; give one of them another name", name)
	}
	// A rerun must take the path of the real run.
	if stored, valueType := e.in.Store.Recall(name); stored != nil && !e.toNameAgain.Has(name) {
		return decodeNamed(stored, valueType)
	}
	e.naming = append(e.naming, name)
	if e.taint.change == nil {
		e.in.Store.BeginName()
	}
	return nil, nil
}

// nameValue records a value under the name that recall did not find, and returns it as recall will from now on.
func (e *execution) nameValue(value any) ([]any, error) {
	name := e.naming[len(e.naming)-1]
	e.naming = e.naming[:len(e.naming)-1]
	encoded, valueType, err := encodeNamed(value)
	if err != nil {
		return nil, fmt.Errorf("remember %q cannot store its value: %w", name, err)
	}
	if e.taint.change == nil {
		e.named.Insert(name)
		e.in.Store.EndName(name, encoded, valueType)
	} else if stored, _ := e.in.Store.Recall(name); e.toNameAgain.Has(name) && !bytes.Equal(stored, encoded) {
		// Later renders would not know that these line breaks are untrusted.
		return nil, fmt.Errorf("remember %q would store a parameter's line breaks", name)
	}
	e.toNameAgain.Delete(name)
	return decodeNamed(encoded, valueType)
}

// certificateType is Sprig's, which it does not export.
func certificateType() reflect.Type { return reflect.TypeOf(library()["genCA"]).Out(0) }

func encodeNamed(value any) (encoded json.RawMessage, valueType string, err error) {
	if text, ok := value.(string); ok && !utf8.ValidString(text) {
		value, valueType = []byte(text), typeBinary
	} else if _, ok := value.(time.Time); ok {
		valueType = generated.TypeTime
	} else if reflect.TypeOf(value) == certificateType() {
		valueType = typeCertificate
	}
	encoded, err = json.Marshal(value)
	return encoded, valueType, err
}

func decodeNamed(encoded json.RawMessage, valueType string) ([]any, error) {
	goType, typed := map[string]reflect.Type{
		typeCertificate: certificateType(), generated.TypeTime: reflect.TypeFor[time.Time](), typeBinary: reflect.TypeFor[[]byte](),
	}[valueType]
	if !typed {
		value, err := mustFromJSON(string(encoded))
		return []any{value}, err
	}
	value := reflect.New(goType)
	err := json.Unmarshal(encoded, value.Interface())
	if valueType == typeBinary {
		return []any{string(value.Elem().Bytes())}, err
	}
	return []any{value.Elem().Interface()}, err
}
