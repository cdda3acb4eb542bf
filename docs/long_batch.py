import torch

model = torch.nn.Linear(1024, 1024).cuda()
for length in [1024] * 60 + [24000]:
    hidden = model(torch.ones(length, 1024, device="cuda"))
    scores = hidden @ hidden.T
    scores.softmax(-1).sum().backward()
