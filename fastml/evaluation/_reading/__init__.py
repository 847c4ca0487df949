"""Users' arguments become batches, batches are joined, and a batch becomes the sample of an evaluation."""
