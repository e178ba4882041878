package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/tests/framework"
)

// baseScenario is what the scenarios share: the seed, the namespaces, and the accounting for
// every object in them. A scenario's choices follow from the seed alone, never from what the cluster has answered.
type baseScenario struct {
	api    string
	seed   uint64
	random *rand.Rand
	// namespaces holds the name of each namespace by its role. The ConfigMap "source" is in "home".
	namespaces map[string]string

	// bystanders holds the resourceVersion of each object that the operator must leave alone.
	bystanders map[id]string
	// keptUIDs holds the UID of each object that has had no reason to go since the last check.
	keptUIDs map[id]types.UID
	// passwords holds the generated value of each owner that has not been deleted since it was seen.
	passwords map[id]string
	// stoppedEdits counts the calls of revertStoppedEdit.
	stoppedEdits uint64
	history      []string
}

// expectation is what an object should hold, and the instance that should have rendered it.
type expectation struct {
	owner   id
	content map[string]string
}

func newBaseScenario(t *testing.T, api string, seed uint64, roles ...string) *baseScenario {
	t.Helper()
	s := &baseScenario{
		api: api, seed: seed, random: rand.New(rand.NewPCG(seed, 0)),
		namespaces: map[string]string{}, bystanders: map[id]string{}, passwords: map[id]string{},
	}
	for _, role := range roles {
		s.namespaces[role] = framework.NewNamespace(t).Name
	}
	return s
}

func (s *baseScenario) base() *baseScenario { return s }

// editParts adds, replaces, changes or removes one or two of a Template's parts.
func (s *baseScenario) editParts(parts map[string]part, newPart func() part) {
	for range 1 + s.random.IntN(2) {
		slot := pick(s.random, slots)
		p, present := parts[slot]
		switch edit := s.random.IntN(5); {
		case !present || edit == 0:
			p = newPart()
		case edit == 1:
			delete(parts, slot)
			continue
		case edit == 2:
			p.text = pick(s.random, texts)
		default:
			p.extra = !p.extra
		}
		parts[slot] = p
	}
}

// editContent changes or removes an entry of a rendered object.
func (s *baseScenario) editContent(ctx context.Context, at id) error {
	patch := tree{}
	if err := unstructured.SetNestedMap(patch, tree{"text": pick(s.random, []any{"b2Zm", nil})}, shapes[at.kind].content...); err != nil {
		return err
	}
	return s.patch(ctx, at, patch)
}

// patch sends a merge patch to an object, if that exists yet.
func (s *baseScenario) patch(ctx context.Context, at id, patch tree) error {
	s.note("patch %s with %s", at, object.Encode(patch))
	return framework.Poll(func() error {
		return client.IgnoreNotFound(framework.Cluster.Client.Patch(ctx, at.stub(), client.RawPatch(types.MergePatchType, object.Encode(patch))))
	})
}

// labelTenant creates or relabels a namespace.
func (s *baseScenario) labelTenant(ctx context.Context, namespace string, tenant tenantNamespace) error {
	s.note("give %s the tier %s, as edit %d", namespace, tenant.tier, tenant.edits)
	u := id{kind: "Namespace", name: namespace}.stub()
	u.SetLabels(map[string]string{"tenant-of": s.namespaces["home"], "tier": tenant.tier, "edits": strconv.Itoa(tenant.edits)})
	return apply(ctx, "", string(object.Encode(u.Object)))
}

func (s *baseScenario) note(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	for role, namespace := range s.namespaces {
		line = strings.ReplaceAll(line, namespace, role)
	}
	s.history = append(s.history, time.Now().Format("15:04:05.000 ")+line)
}

func (s *baseScenario) chance(outOf int) bool { return s.random.IntN(outOf) == 0 }

// awaitWrites lets the manager send a few writes, so that the next step lands in the middle of its work.
func (s *baseScenario) awaitWrites(ctx context.Context) error {
	namespaces := slices.Collect(maps.Values(s.namespaces))
	goal := network.writesTo(namespaces...) + s.random.IntN(6)
	// A step may cause no write at all, so the wait is bounded. Nothing is asserted on it.
	for range 12 {
		if network.writesTo(namespaces...) >= goal {
			break
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

func (s *baseScenario) liveObjects(ctx context.Context) (map[id]*unstructured.Unstructured, error) {
	found := map[id]*unstructured.Unstructured{}
	for kind, shape := range shapes {
		for _, namespace := range s.namespaces {
			list := &unstructured.UnstructuredList{Object: tree{"apiVersion": shape.apiVersion, "kind": kind + "List"}}
			if err := framework.Cluster.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
				return nil, err
			}
			for _, item := range list.Items {
				found[id{kind, namespace, item.GetName()}] = &item
			}
			delete(found, id{"ServiceAccount", namespace, "default"})
		}
	}
	delete(found, id{"ConfigMap", s.namespaces["home"], "source"})
	return found, nil
}

// checkObjects accounts for every object in the scenario's namespaces. If all is well, it remembers them.
func (s *baseScenario) checkObjects(ctx context.Context, expected map[id]expectation, checkMarks func(u *unstructured.Unstructured, owner id) error) error {
	live, err := s.liveObjects(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for at, version := range s.bystanders {
		if u := live[at]; u == nil || u.GetResourceVersion() != version {
			errs = append(errs, fmt.Errorf("the bystander %s was touched: %v", at, u))
		}
		delete(live, at)
	}
	keptUIDs, passwords := map[id]types.UID{}, map[id]string{}
	for at, want := range expected {
		u := live[at]
		delete(live, at)
		if u == nil {
			errs = append(errs, fmt.Errorf("%s is missing", at))
			continue
		}
		if got := contentOf(u)["text"]; want.content["text"] == anyPassword && len(got) == 20 {
			passwords[want.owner] = cmp.Or(s.passwords[want.owner], got)
			want.content["text"] = passwords[want.owner]
		}
		if err := errors.Join(checkContent(u, want.content), checkMarks(u, want.owner)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", at, err))
		}
		keptUIDs[at] = u.GetUID()
		if cmp.Or(s.keptUIDs[at], u.GetUID()) != u.GetUID() {
			errs = append(errs, fmt.Errorf("%s was deleted and made again for no reason", at))
		}
	}
	for at, u := range live {
		errs = append(errs, fmt.Errorf("%s has leaked: %s", at, object.Encode(u.Object)))
	}
	if len(errs) == 0 {
		s.keptUIDs, s.passwords = keptUIDs, passwords
	}
	return errors.Join(errs...)
}

func checkContent(u *unstructured.Unstructured, want map[string]string) error {
	if u.GetDeletionTimestamp() != nil {
		return errors.New("it is still terminating")
	}
	if got := contentOf(u); !maps.Equal(got, want) {
		return fmt.Errorf("it holds %v, not %v", got, want)
	}
	return nil
}
