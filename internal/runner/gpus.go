package runner

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// gpuQueryTimeout is there because nvidia-smi hangs when the driver does.
const gpuQueryTimeout = 10 * time.Second

type gpu struct{ index, uuid, model string }

func probeGPUs() (ids []string, model string) {
	installed := queryGPUs()
	usable := installed
	if visible, restricted := os.LookupEnv(envGPUs); restricted {
		usable = selectGPUs(installed, visible)
	}
	for _, g := range usable {
		ids = append(ids, g.index)
	}
	if len(usable) > 0 && !slices.ContainsFunc(usable, func(g gpu) bool { return g.model != usable[0].model }) {
		model = usable[0].model
	}
	return ids, model
}

func queryGPUs() []gpu {
	var found []gpu
	for _, fields := range queryDriver("--query-gpu=index,uuid,name", 3) {
		found = append(found, gpu{index: fields[0], uuid: fields[1], model: shortModel(fields[2])})
	}
	return found
}

// queryDriver returns nothing if nvidia-smi is missing or fails.
func queryDriver(query string, columns int) (rows [][]string) {
	ctx, cancel := context.WithTimeout(context.Background(), gpuQueryTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "nvidia-smi", query, "--format=csv,noheader")
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return nil
	}
	for line := range strings.Lines(string(output)) {
		if fields := strings.SplitN(strings.TrimSpace(line), ", ", columns); len(fields) == columns {
			rows = append(rows, fields)
		}
	}
	return rows
}

// selectGPUs reads a CUDA_VISIBLE_DEVICES, which ends at the first entry that names no device.
// Entries stay as written, and are taken on trust where nvidia-smi cannot confirm them.
func selectGPUs(installed []gpu, visible string) []gpu {
	var selected []gpu
	for id := range strings.SplitSeq(visible, ",") {
		id = strings.TrimSpace(id)
		_, notNumber := strconv.ParseUint(id, 10, 16)
		isUUID := strings.HasPrefix(id, "GPU-")
		at := slices.IndexFunc(installed, func(g gpu) bool { return g.index == id || isUUID && strings.HasPrefix(g.uuid, id) })
		switch {
		case slices.ContainsFunc(selected, func(g gpu) bool { return g.index == id }):
		case at >= 0:
			selected = append(selected, gpu{index: id, model: installed[at].model})
		case strings.HasPrefix(id, "MIG-"), len(installed) == 0 && (notNumber == nil || isUUID):
			selected = append(selected, gpu{index: id})
		default:
			return selected
		}
	}
	return selected
}

// shortModel turns "Tesla V100-SXM2-16GB" into "V100", and "NVIDIA GeForce RTX 4090" into "RTX4090".
func shortModel(name string) string {
	var model strings.Builder
	for word := range strings.FieldsSeq(strings.ReplaceAll(name, "-", " ")) {
		if slices.Contains([]string{"NVIDIA", "Tesla", "GeForce", "Quadro"}, word) {
			continue
		}
		model.WriteString(word)
		if strings.ContainsAny(word, "0123456789") {
			break
		}
	}
	return model.String()
}
