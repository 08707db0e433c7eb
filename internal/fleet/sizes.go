package fleet

import (
	"errors"
	"strconv"
	"strings"
)

// BatchSizes is a value of --batch. The last size repeats. With none, all objects are one batch.
type BatchSizes []batchSize

type batchSize struct {
	n int
	// isShare makes n a percentage of all the cluster's objects.
	isShare bool
}

// ParseBatchSizes reads sizes such as "1,10%,50%".
func ParseBatchSizes(text string) (BatchSizes, error) {
	var sizes BatchSizes
	for word := range strings.SplitSeq(text, ",") {
		digits, isShare := strings.CutSuffix(strings.TrimSpace(word), "%")
		n, err := strconv.Atoi(digits)
		if err != nil || n < 1 || isShare && n > 100 {
			return nil, errors.New("write counts from 1, or whole shares from 1% to 100%, such as 1,10%,50%")
		}
		sizes = append(sizes, batchSize{n, isShare})
	}
	return sizes, nil
}

// divide returns how many of some objects each batch takes. A share is rounded up, so no batch is empty.
func (sizes BatchSizes) divide(objects int) []int {
	var counts []int
	for left := objects; left > 0; left -= counts[len(counts)-1] {
		size := batchSize{n: objects}
		if len(sizes) > 0 {
			size = sizes[min(len(counts), len(sizes)-1)]
		}
		if size.isShare {
			size.n = (objects*size.n + 99) / 100
		}
		counts = append(counts, min(size.n, left))
	}
	return counts
}
