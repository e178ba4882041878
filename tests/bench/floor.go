package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

// workloadResources are in the order of the workload's documents.
var workloadResources = []schema.GroupVersionResource{
	{Version: "v1", Resource: "serviceaccounts"},
	{Version: "v1", Resource: "configmaps"},
	{Version: "v1", Resource: "secrets"},
	{Version: "v1", Resource: "services"},
	{Group: "apps", Version: "v1", Resource: "deployments"},
}

// applyDirectly times the clients applying n copies of the workload, with no operator involved.
func (r *rig) applyDirectly(ctx context.Context, prefix string, n int) (time.Duration, error) {
	name := func(i int) string { return fmt.Sprintf("%s-%d", prefix, i) }
	var bodies [][]byte
	for i := range n {
		for document := range strings.SplitSeq(fill(name(i), "hello"), "---\n") {
			body, err := yaml.YAMLToJSON([]byte(document))
			if err != nil {
				return 0, err
			}
			bodies = append(bodies, body)
		}
	}
	started := time.Now()
	err := each(ctx, len(bodies), func(b int) error {
		i, resource := b/len(workloadResources), workloadResources[b%len(workloadResources)]
		_, err := r.dynamic.Resource(resource).Namespace(r.tenant(i)).
			Patch(ctx, name(i), types.ApplyPatchType, bodies[b], metav1.PatchOptions{FieldManager: "floor", Force: new(true)})
		return err
	})
	return time.Since(started), err
}
