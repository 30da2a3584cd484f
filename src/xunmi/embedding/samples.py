"""Texts with which a model is calibrated. No query here is about any of the passages."""

import random
import string

PASSAGES = (
    "图书馆寒假期间开放时间调整为上午九点至下午四点，周末闭馆。",
    "During the winter break the library opens from nine to four, and is closed at weekends.",
    "本季度销售额同比增长百分之十二，主要来自华东地区的新客户。",
    "Sales rose by twelve per cent this quarter, mostly thanks to new customers in the east.",
    "将面粉和鸡蛋搅拌均匀，静置半小时后放入烤箱。",
    "Mix the flour and the eggs, let it rest for half an hour, and put it in the oven.",
    "甲方应在合同签订后三十日内支付首期款项，逾期按日计收违约金。",
    "The buyer shall pay the first instalment within thirty days of signing, or owe a daily penalty.",
    "患者术后恢复良好，建议两周后复查血常规。",
    "The patient is recovering well from surgery, and should have a blood test in two weeks.",
    "一只橘色的猫趴在窗台上晒太阳。",
    "An orange cat lies on the windowsill in the sun.",
    "该算法的时间复杂度为线性，适合处理大规模稀疏矩阵。实验表明，它在三个数据集上都优于已有方法。",
    "The algorithm runs in linear time and suits large sparse matrices. In experiments it beats earlier "
    "methods on three data sets.",
    "唐朝的都城长安是当时世界上最大的城市之一，丝绸之路由此出发，各国商人云集于此。",
    "Chang'an, the capital of the Tang, was among the largest cities of its time. The Silk Road began "
    "there, and drew merchants from many lands.",
    "明天多云转小雨，气温十到十五度，东北风三级。",
    "Tomorrow will be cloudy with light rain, ten to fifteen degrees, and a breeze from the northeast.",
    "主队在下半场连进两球，最终逆转获胜。",
    "The home team scored twice in the second half and came back to win.",
    "更换滤芯前请先切断电源，并关闭进水阀门。",
    "Before you change the filter, cut the power and close the inlet valve.",
    "会议听取了各部门的工作汇报，研究部署了下一阶段的重点任务，并对干部队伍建设提出了要求。",
    "The meeting heard reports from the departments, set the main tasks for the next stage, and discussed"
    " the training of managers.",
    "植物通过光合作用把二氧化碳和水转化为糖，同时释放氧气。",
    "Plants turn carbon dioxide and water into sugar by photosynthesis, and release oxygen.",
    "桥梁主体采用预应力混凝土结构，设计使用年限为一百年。",
    "The bridge is built of prestressed concrete, and is designed to last a hundred years.",
    "她推开门，屋里空无一人，只有桌上的那封信还在。",
    "She pushed the door open. The room was empty but for the letter on the table.",
    "新生入学须知",
    "Guide for new students",
    "消防演练方案",
    "Fire drill plan",
    "固定资产盘点表",
    "Inventory of fixed assets",
    "第三章 概率分布",
    "Chapter 3 Probability distributions",
    "产品发布会照片",
    "Photos of the product launch",
)
"""Each in Chinese and then in English."""

QUERIES = (
    "怎么申请护照", "停车位", "无线网络连不上", "钢琴考级", "公积金提取条件", "火山",
    "量子纠缠是什么", "租房", "孩子发烧怎么办", "高铁时刻表", "年假有几天", "打印机", "油画",
    "股票分红", "垃圾分类的规定", "忘记密码", "熊猫", "婚礼", "半导体工艺", "如何提高睡眠质量",
    "咖啡", "电动汽车充电", "招聘", "海边日落", "宿舍", "发票抬头", "地震预警", "围棋入门",
    "衬衫", "个人所得税", "西红柿", "博士论文格式", "快递", "口红", "健身房", "航天员",
    "鲁迅的作品", "截图", "手机壳", "保险理赔流程",
    "how to apply for a passport", "parking", "wifi does not connect", "piano exam",
    "pension withdrawal rules", "volcano", "what is quantum entanglement", "renting a flat",
    "my child has a fever", "train timetable", "days of annual leave", "printer", "oil painting",
    "stock dividends", "recycling rules", "forgot my password", "panda", "wedding", "semiconductor process",
    "insomnia", "coffee", "charging an electric car", "hiring", "sunset at the beach", "dormitory",
    "invoice", "earthquake warning", "chess openings", "shirt", "income tax", "tomatoes", "thesis format",
    "parcel", "lipstick", "gym", "astronaut", "novels by dickens", "screenshot", "keyboard",
    "insurance claim",
)  # fmt: skip


def nonsense() -> list[str]:
    """What a cat on the keyboard would ask, or a wrong encoding. It is the same each time."""
    pick = random.Random(0)

    def some(alphabet: str, least: int, most: int) -> str:
        return "".join(pick.choices(alphabet, k=pick.randint(least, most)))

    letters, han = string.ascii_lowercase, "".join(map(chr, range(0x4E00, 0x9FA6)))
    common = "".join(PASSAGES[::2])
    found: list[str] = []
    for _ in range(10):
        row, start = pick.choice(("qwertyuiop", "asdfghjkl", "zxcvbnm", letters)), pick.randrange(3)
        found += (
            some(letters, 4, 12),
            f"{some(letters, 3, 7)} {some(letters, 3, 7)}",
            row[start : start + pick.randint(4, 8)],
            f"{pick.choice(letters) * pick.randint(3, 6)} {some(string.digits, 0, 5)}".strip(),
            some(letters + string.digits, 5, 12),
            some(han, 2, 4),
            some(han, 4, 8),
            some(han[::40] + common, 4, 7),
        )
    return found
