package render

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/templateoperator/template-operator/pkg/render/generated"
	"github.com/templateoperator/template-operator/pkg/render/gotemplate"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/status/fields"
)

// Run renders in this process, for tests and fuzzing. Memory is not limited, and a template that exceeds its
// deadline is abandoned, not stopped. Users' templates must go to a Pool.
func Run(req Request, limits Limits) (*Result, error) {
	t, err := newTask(req)
	if err != nil {
		return nil, err
	}
	limits = limits.withDefaults()
	done := make(chan *reply, 1)
	ctx, cancel := context.WithTimeout(context.Background(), limits.Timeout)
	defer cancel()
	ask := func(q question) ([]byte, error) { return t.Chart.answer(ctx, q) }
	go func() { done <- newReply(t.run(limits, ask)) }()
	select {
	case r := <-done:
		return r.outcome()
	case <-ctx.Done():
		return nil, limits.timeExceeded()
	}
}

func (t *task) run(limits Limits, ask asker) (*Result, error) {
	if t.Fields != nil {
		return &Result{Fields: new(fields.Evaluate(*t.Fields))}, nil
	}
	// A dry run may end before it gets to the patches.
	if t.Mode != Full {
		if err := checkPatches(t.Patches); err != nil {
			return nil, err
		}
	}
	if t.Mode == ParseOnly {
		return &Result{}, gotemplate.Check(t.Inputs.Body)
	}
	store, err := generated.Open(t.Generated, t.Rotation, func() string {
		sum := digestOf(&t.Inputs)
		return hex.EncodeToString(sum[:])
	})
	if err != nil {
		return nil, err
	}
	store.FixedTime = t.fixedTime
	run := func(store *generated.Store) (*Result, error) { return t.runWith(store, limits, ask) }
	last := attempt{store: store}
	if t.Live == nil {
		last.result, err = run(store)
	} else {
		store.Pin(t.Live.Pinned)
		last, err = (&liveCheck{task: t, run: run, redrawn: map[string]map[SecretKey]string{}}).keepLiveValues(store)
	}
	if errors.Is(err, gotemplate.ErrTooLarge) {
		return nil, limits.textExceeded()
	} else if err != nil {
		return nil, last.store.Mask(err)
	}
	result := last.result
	result.Changes = Changes{HasNewValues: last.store.HasNewValues(), Moved: last.store.Moved()}
	result.Generated, err = last.store.Record()
	return result, err
}

// runWith runs the template, and again for as long as the store finds that it gave a value to the wrong call.
func (t *task) runWith(store *generated.Store, limits Limits, ask asker) (result *Result, err error) {
	for again := true; again; again = err == nil && store.Reconsider() {
		if t.Chart != nil {
			result, err = t.runChart(limits, store, ask)
			continue
		}
		result = &Result{}
		err = gotemplate.Render(t.templateInput(limits, store), func(text []byte) (err error) {
			result.documents, err = readDocuments(text, limits)
			return err
		})
	}
	return result, err
}

func (t *task) templateInput(limits Limits, store *generated.Store) gotemplate.Input {
	return gotemplate.Input{
		Body: t.Inputs.Body, Parameters: t.Inputs.Parameters.unpackMap(), RootParameters: t.Inputs.Root,
		Name: t.Inputs.Name, Namespace: t.Inputs.Namespace, Labels: t.Inputs.Labels, OwnNamespace: t.Inputs.OwnNamespace,
		Untrusted: t.Untrusted, Aliases: t.Aliases, DryRun: t.Mode == DryRun, MaxBytes: limits.TextBytes, Store: store,
	}
}

func readDocuments(text []byte, limits Limits) ([]document, error) {
	parsed, err := manifest.Parse(text, limits.Objects)
	if errors.Is(err, manifest.ErrTooManyObjects) {
		return nil, limits.objectsExceeded()
	} else if err != nil {
		return nil, fmt.Errorf("%w %w", errMalformed, err)
	}
	return encodeDocuments(parsed, limits)
}

// encodeDocuments takes the objects out of parsed as it goes, so that their memory can be used again.
func encodeDocuments(parsed []manifest.Document, limits Limits) ([]document, error) {
	documents, left := make([]document, len(parsed)), limits.TextBytes
	for i, d := range parsed {
		// Aliases share their strings until they are encoded, so measure first.
		if stringBytes(d.Object.Object) > left {
			return nil, limits.textExceeded()
		}
		object, err := compactJSON(d.Object.Object)
		if err != nil {
			return nil, fmt.Errorf("rendered %s: %w", d.Position(), err)
		}
		left -= int64(len(object))
		if left < 0 {
			return nil, limits.textExceeded()
		}
		documents[i] = document{File: d.File, Number: d.Number, Line: d.Line, Object: object}
		parsed[i].Object = nil
	}
	return documents, nil
}

func stringBytes(value any) (size int64) {
	switch v := value.(type) {
	case string:
		return int64(len(v))
	case []any:
		for _, item := range v {
			size += stringBytes(item)
		}
	case map[string]any:
		for key, item := range v {
			size += int64(len(key)) + stringBytes(item)
		}
	}
	return size
}

// compactJSON leaves <, > and & alone, which json.Marshal would make six times as long.
func compactJSON(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}
