package generated

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// ErrRenderTooLarge is wrapped by the error for a render that a record cannot hold.
var ErrRenderTooLarge = errors.New("the render cannot be stored")

// render is a whole render, for an engine whose generators cannot be recorded one by one.
type render struct {
	// Inputs is the digest of the inputs for which it is replayed.
	Inputs string `json:"inputs"`
	// Secrets is a compressed list of the values to mask.
	Secrets []byte `json:"secrets,omitempty"`
	// body follows the record's JSON, so that reading the rest does not cost reading it.
	body []byte
}

// Replay decodes the stored render into value, if it is for these inputs. Only a render that was
// replayed or kept gets into the next record.
func (s *Store) Replay(inputs string, value any) (bool, error) {
	if s.Render == nil || s.Render.Inputs != inputs {
		return false, nil
	}
	if Decompress(s.Render.body, value) != nil {
		return false, errDamaged
	}
	s.nextRender = s.Render
	return true, nil
}

// RenderSecrets returns the values to mask that came with the stored render.
func (s *Store) RenderSecrets() []string { return s.Render.secrets() }

// DropRender leaves the render out of the next record.
func (s *Store) DropRender() { s.nextRender = nil }

// KeepRender puts a render into the next record, with the values in it that must be masked.
func (s *Store) KeepRender(inputs string, value any, secrets []string) (err error) {
	kept := &render{Inputs: inputs}
	if kept.body, err = Compress(value); err != nil {
		return err
	}
	// JSON would damage a binary value that it took for a string.
	var values [][]byte
	for _, secret := range slices.Compact(slices.Sorted(slices.Values(secrets))) {
		values = append(values, []byte(secret))
	}
	if len(values) > 0 {
		if kept.Secrets, err = Compress(values); err != nil {
			return err
		}
	}
	next := s.next()
	next.Render = kept
	stored, err := next.encode()
	if len(stored) > maxRecord {
		return fmt.Errorf("%w: the chart uses lookup or random values, so its output must be kept, and compressed it takes more than "+
			"the limit of %d KiB, which is what a Secret can hold; give those values to the chart, or switch off a part of it",
			ErrRenderTooLarge, maxRecord>>10)
	}
	s.nextRender = kept
	return err
}

func (r *render) secrets() (secrets []string) {
	var values [][]byte
	if r == nil || len(r.Secrets) == 0 || Decompress(r.Secrets, &values) != nil {
		return nil
	}
	for _, value := range values {
		secrets = append(secrets, string(value))
	}
	return secrets
}

// Compress returns a value as gzipped JSON.
func Compress(value any) ([]byte, error) {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	encoder := json.NewEncoder(zipped)
	encoder.SetEscapeHTML(false)
	err := errors.Join(encoder.Encode(value), zipped.Close())
	return out.Bytes(), err
}

// Decompress reverses Compress, and checks the data against its checksum.
func Decompress(data []byte, value any) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(unzipped)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}
