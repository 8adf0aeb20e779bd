from sstc_bench.settings import Weight
from sstc_bench.training import NeuralMethod, Step, cross_entropy, entropy


class InfoMax(NeuralMethod):
    """Makes each unlabelled prediction confident, while a batch stays spread over the classes."""

    name = "infomax"
    sureness: Weight = 0.5
    spread: Weight = 1.0

    def loss(self, step: Step):
        labeled = step.forward(step.labeled)
        loss = cross_entropy(labeled.logits, step.labels).mean()
        if not step.ramp:  # 0 at the first step, and in a run with no unlabelled texts
            return loss

        unlabeled = step.forward(step.augmented())
        step.report(unlabeled.logits.argmax(1))  # so that the report can say how many were wrong

        shares = unlabeled.logits.softmax(1).mean(0)
        of_texts = entropy(unlabeled.logits).mean()
        of_batch = -(shares * shares.log()).sum()
        return loss + step.ramp * (self.sureness * of_texts - self.spread * of_batch)
