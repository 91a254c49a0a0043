"""The taggers that nermend trains on torch: CRFs over word vectors, and fine-tuned transformers."""
