package main

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

const edits = 500

// strictLatency times edits of a ConfigMap, one after the other, with and without the strict webhook in the way.
func strictLatency(ctx context.Context, r *rig) error {
	for _, mode := range []v2alpha1.SyncMode{v2alpha1.SyncModeRevert, v2alpha1.SyncModeStrict} {
		spec := configMap("value\n  free: value")
		spec.Sync = &v2alpha1.SyncConfig{Mode: mode, IgnoreFields: []string{"data.free"}}
		if err := r.publish(ctx, string(mode), spec); err != nil {
			return err
		}
		if err := r.deploy(ctx, platform, string(mode)); err != nil {
			return err
		}
	}
	for _, edit := range []struct {
		measure, name, key string
		denied             bool
	}{
		{"Edit with no webhook", "revert", "free", false},
		{"Edit that the webhook allows", "strict", "free", false},
		{"Edit that the webhook denies", "strict", "key", true},
	} {
		if err := r.awaitQuiet(ctx); err != nil {
			return err
		}
		result, err := latencies(edits, func(i int) (time.Time, error) {
			started, patch := time.Now(), fmt.Appendf(nil, `{"data":{%q:"%d"}}`, edit.key, i)
			_, err := r.typed.CoreV1().ConfigMaps(platform).Patch(ctx, edit.name, types.MergePatchType, patch, metav1.PatchOptions{})
			switch {
			case !edit.denied:
				return started, err
			case apierrors.IsForbidden(err):
				return started, nil
			}
			return started, fmt.Errorf("the webhook did not deny an edit: %w", err)
		})
		if err != nil {
			return err
		}
		row(edit.measure, "%s", result)
	}
	return nil
}
