package controlplane

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

// The server logs a request before it serves it, so whoever sees its effect finds it in the log.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - level: Metadata
    users: ["` + OperatorUser + `"]
`

// Request is one request that the operator sent.
type Request struct {
	Verb  string
	Group string
	// Resource is the plural, with any subresource: "templateinstances/status".
	Resource  string
	Namespace string
	Name      string
	// As is the user that the operator impersonated. It is empty until the server has answered.
	As string
	// Query holds the options, such as dryRun and labelSelector.
	Query url.Values
	// Open is true until the answer is complete, so for as long as a watch lasts.
	Open bool
	// Code is the HTTP status, or 0 until the server has answered.
	Code int
}

// Writes reports whether the request is of a kind that changes an object, as a dry run or for real.
func (r Request) Writes() bool {
	return r.Verb != "get" && r.Verb != "list" && r.Verb != "watch"
}

// Audit reads the API server's audit log. It is safe for concurrent use.
type Audit struct {
	path string

	mu       sync.Mutex
	offset   int64
	requests []Request
	index    map[types.UID]int
}

// Requests returns every request so far, in order of arrival. A request keeps its position, so the
// length of one result marks where the newer requests of a later one begin.
func (a *Audit) Requests() ([]Request, error) {
	a.mu.Lock()
	defer a.mu.Unlock()

	log, err := os.Open(a.path)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if _, err := log.Seek(a.offset, io.SeekStart); err != nil {
		return nil, err
	}
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			// A line that is half written is read whole the next time.
			return slices.Clone(a.requests), nil
		} else if err != nil {
			return nil, err
		}
		var event auditv1.Event
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("%s at byte %d: %w", a.path, a.offset, err)
		}
		a.record(&event)
		a.offset += int64(len(line))
	}
}

// record keeps the latest of a request's stages, each of which knows more than the one before.
func (a *Audit) record(event *auditv1.Event) {
	request := Request{Verb: event.Verb, Open: event.Stage != auditv1.StageResponseComplete}
	if uri, err := url.ParseRequestURI(event.RequestURI); err == nil {
		request.Query = uri.Query()
	}
	if ref := event.ObjectRef; ref != nil {
		request.Resource = strings.TrimSuffix(ref.Resource+"/"+ref.Subresource, "/")
		request.Group, request.Namespace, request.Name = ref.APIGroup, ref.Namespace, ref.Name
	}
	if event.ImpersonatedUser != nil {
		request.As = event.ImpersonatedUser.Username
	}
	if event.ResponseStatus != nil {
		request.Code = int(event.ResponseStatus.Code)
	}
	if i, seen := a.index[event.AuditID]; seen {
		a.requests[i] = request
		return
	}
	a.index[event.AuditID] = len(a.requests)
	a.requests = append(a.requests, request)
}
